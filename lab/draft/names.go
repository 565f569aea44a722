package draft

import (
	"slices"
	"strings"
	"unicode"

	"github.com/latelab/latelab/lab/eventlog"
)

// words cuts a column's name at punctuation and at capitals, in lower case.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(spaced.String())
}

// ownWords are the words of a column's name, without those of a dump's wrapping:
// value.device says nothing of a value.
func ownWords(name string) []string {
	for eventlog.InMessage(name) && !strings.HasPrefix(name, "key.") && !strings.HasPrefix(name, "source.") {
		_, name, _ = strings.Cut(name, ".")
	}
	return words(name)
}

// A vocabulary lists words that hint at a role, from the weakest hints to the
// strongest. One that ends in * stands for any word that starts so.
type vocabulary []string

// weight is the rank, from 1, of the strongest hint among words, or 0.
func (v vocabulary) weight(words []string) float64 {
	for rank, hints := range slices.Backward(v) {
		for hint := range strings.FieldsSeq(hints) {
			stem, open := strings.CutSuffix(hint, "*")
			if slices.ContainsFunc(words, func(w string) bool { return w == stem || open && strings.HasPrefix(w, stem) }) {
				return float64(rank + 1)
			}
		}
	}
	return 0
}

var (
	timeWords  = vocabulary{"time* date* ts t at when epoch day week eventtime arrival* arrived sent received created occurred"}
	eventWords = vocabulary{
		"order invoice transaction payment purchase click start* pickup payload value",
		"sent send creat* device client sensor source origin* produc* generat* record*",
		"event* occur* happen* detect* onset measur* observ* sampled",
	}
	arrivalWords = vocabulary{
		"report* updat* publish* posted written",
		"server process* load* insert* logged append* broker kafka collect* upload* stored landed synced enqueu*",
		"arriv* receiv* recv ingest* cloud",
	}
	// otherTimeWords mark a time that is neither the event's nor its arrival.
	otherTimeWords = vocabulary{"last previous prev next first birth* born dob expir* due synch signup registered end* finish* dropoff ship* deliver* until"}

	entityWords = vocabulary{
		"key session ip source merchant store shop seller terminal name",
		"client host station node driver rider asset tenant subject sender imei mac",
		"entity customer* user* uid account* card device* dev sensor* vehicle truck patient player member machine meter subscriber",
	}
	idWords        = vocabulary{"id uuid guid eui key no number userid customerid deviceid accountid"}
	categoryWords  = vocabulary{"type kind status state level gender sex country region category currency method network os version description message text agent event action topic"}
	partitionWords = vocabulary{"shard*", "partition*"}
	unitWords      = vocabulary{"invoice order basket receipt batch"}

	sumWords     = vocabulary{"quantity qty count units", "bytes length price cost fare", "amount total revenue spend"}
	meanWords    = vocabulary{"size duration score", "value reading humidity pressure speed voltage power", "temp*"}
	counterWords = vocabulary{"seq* offset partition port index row fcnt year month hour lat* lon* zip version"}
)
