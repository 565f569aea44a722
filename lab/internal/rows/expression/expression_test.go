package expression

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
)

func evaluate(source string) (string, error) {
	columns := map[string]*Vector{
		"x":     {Kind: eventlog.Number, Numbers: []float64{5, 5, math.NaN()}},
		"count": {Kind: eventlog.Number, Numbers: []float64{1, 2, 3}},
		"a b":   {Kind: eventlog.Text, Codes: []int32{1, -1, 0}, Texts: []string{"C1", "7"}},
		"id":    {Kind: eventlog.Text, Codes: []int32{0, 1, -1}, Texts: []string{"9007199254740992", "9007199254740993"}},
		"y":     {Kind: eventlog.Number, Numbers: []float64{math.NaN(), 10.5, math.NaN()}},
		"ok":    {Kind: eventlog.Bool, Numbers: []float64{1, 0, math.NaN()}},
		"t":     {Kind: eventlog.Time, Times: []int64{0, 3600e6, eventlog.NoTime}},
	}
	columns["payload.type"], columns["after.order.in"], columns["payload.at"] = columns["a b"], columns["x"], columns["t"]
	e, err := Parse(source)
	if err != nil {
		return "", err
	}
	var (
		args  []*Vector
		kinds []eventlog.Kind
	)
	for _, name := range e.Names {
		if columns[name] == nil {
			return "", fmt.Errorf("no column %q", name)
		}
		args, kinds = append(args, columns[name]), append(kinds, columns[name].Kind)
	}
	tokyo, _ := time.LoadLocation("Asia/Tokyo")
	p, err := e.Compile(kinds, tokyo)
	if err != nil {
		return "", err
	}
	var out Vector
	err = p.Eval(args, 3, nil, &out)
	return strings.ReplaceAll(fmt.Sprint(out.Kind, " ", out.Numbers, out.Codes, out.Texts), " []", ""), err
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`payload.type == "7"`:                      "bool [1 NaN 0]",
		`payload["type"] ?? "none"`:                "text [0 1 2] [7 none C1]",
		"after.order.in in 1..5":                   "bool [1 1 NaN]",
		"after?.order?.in ?? 0":                    "number [5 5 0]",
		"payload.at.Hour()":                        "number [9 10 NaN]",
		"let m = {n: count}; m.n":                  "number [1 2 3]",
		"x * count":                                "number [5 10 NaN]",
		"x % 2 + 7 % 4":                            "number [4 4 NaN]",
		"(x ?? 0) + count":                         "number [6 7 3]",
		"not ok":                                   "bool [0 1 NaN]",
		"ok || count > 2":                          "bool [1 0 NaN]",
		`$env["a b"] startsWith "C"`:               "bool [0 NaN 1]",
		`$env["a b"] + "!"`:                        "text [0 -1 1] [7! C1!]",
		"let z = sqrt(4); z ** count":              "number [2 4 8]",
		"count in [1, 3]":                          "bool [1 0 1]",
		`$env["a b"] == nil`:                       "bool [0 1 0]",
		"nil != x":                                 "bool [1 1 0]",
		"x == nil || x > 5":                        "bool [0 0 1]",
		"x != nil && x > 4":                        "bool [1 1 0]",
		"x != nil || x > 4":                        "bool [1 1 NaN]",
		"x == nil ? count : x % 2":                 "number [1 1 3]",
		"x + y == nil":                             "bool [1 0 1]",
		"t == nil || t.Hour() > 9":                 "bool [0 1 1]",
		"x ?? y":                                   "number [5 5 NaN]",
		"y ?? x ?? 1":                              "number [5 10.5 1]",
		"(y ?? x) + 1":                             "number [6 11.5 NaN]",
		"(x + y) ?? -1":                            "number [-1 15.5 -1]",
		"y ?? (x * 2) ?? 1":                        "number [10 10.5 1]",
		"y in 10..100":                             "bool [NaN 1 NaN]",
		"count not in 2..x":                        "bool [1 0 NaN]",
		"x + 0.5 in 1..1000000000000":              "bool [1 1 NaN]",
		"id == 9007199254740993":                   "bool [0 1 NaN]",
		"9007199254740993 > id":                    "bool [1 0 NaN]",
		"id in [7, 9007199254740992]":              "bool [1 0 NaN]",
		"id in 9007199254740993..9007199254740999": "bool [0 1 NaN]",
		"(id ?? 0) != 9007199254740993":            "bool [1 0 1]",
		"id > 9007199254740992 && id * 2 > 5":      "bool [0 1 NaN]",
		"id % 10":                                  "number [2 3 NaN]",
		"t.Hour()":                                 "number [9 10 NaN]",
		`t - date("1970-01-01 09:00:00")`:          "number [0 3600 NaN]",
	} {
		if got, err := evaluate(source); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		"x +":                             "at character 3",
		`x + "a"`:                         "mismatched types",
		"$env[x]":                         "name in quotes",
		`$env["a b"] == 9007199254740993`: `"C1" is not a number`,
		"id == 18446744073709551615":      "put so long an id in quotes",
		"now()":                           "now",
		"[x]":                             "not a number",
		"len(1..int(x * 1e8))":            "memory budget",
		strings.Repeat("x+", 3000) + "x":  "exceeds maximum",
		strings.Repeat("(", 20_000) + "x": "longer than the limit",
	} {
		if _, err := evaluate(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s gives the error %.200v, want one with %q", source, err, want)
		}
	}
}
