package results

// A Doubt is a warning that travels with an answer. Programs go by its Code and
// About, which are stable; its Sentence is for people, and may be reworded.
type Doubt struct {
	Code     string  `json:"code"` // such as "stalled"
	About    Subject `json:"about"`
	Sentence string  `json:"sentence"`

	// A doubt bears on every pipeline, unless these narrow it.
	Schedule   string   `json:"schedule,omitempty"`
	Delays     string   `json:"delays,omitempty"`
	Policy     string   `json:"policy,omitempty"`
	WatermarkS *float64 `json:"watermark_s,omitempty"`
}

// A Subject is what a [Doubt] puts in doubt.
type Subject string

// The subjects of doubts.
const (
	AboutInput     Subject = "input"     // the log may not be what it seems, so all that follows from it
	AboutFigures   Subject = "figures"   // what a pipeline loses or gets wrong
	AboutMetric    Subject = "metric"    // the model's metric, but not the counts of events and rows
	AboutIntervals Subject = "intervals" // how sure the figures are
	AboutWaits     Subject = "waits"     // how long results take
	AboutSettings  Subject = "settings"  // whether a real job, set up as advised, would behave so
)

// Doubts are the doubts of one answer, in the order in which to state them.
type Doubts []Doubt

// Sentences returns each doubt's sentence. It is never nil.
func (d Doubts) Sentences() []string {
	sentences := make([]string, len(d))
	for i, doubt := range d {
		sentences[i] = doubt.Sentence
	}
	return sentences
}
