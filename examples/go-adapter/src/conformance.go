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
