package programs

import (
	"log"
	"strings"
)

var output strings.Builder
var logger = log.New(&output, "", 0)

type Failure struct{ Code int }

func (Failure) Error() string { return "failure" }

func risky(number float64) error {
	if number > 5 {
		return Failure{0}
	}
	return nil
}

var recorded []float64

func record(number float64) { recorded = append(recorded, number) }

func capped(number float64) float64 {
	if number > 5 {
		return 5
	}
	return number
}
