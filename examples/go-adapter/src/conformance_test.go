package programs

import (
	"strings"
	"testing"
	"time"
)

// Not every set of programs needs these.
var _, _ = strings.Contains, time.Now

func must(value float64, err error) float64 {
	if err != nil {
		panic(err)
	}
	return value
}

func failureOf(_ float64, err error) Failure { return err.(Failure) }

func require(t *testing.T, holds bool) {
	if !holds {
		t.Fatal("it does not hold")
	}
}
