package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// format is the value of --output.
type format string

const (
	tableFormat format = "table"
	jsonFormat  format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(text)); *f != tableFormat && *f != jsonFormat {
		return errors.New("it must be table or json")
	}
	return nil
}

// show prints a value as JSON, or else has forPeople print it.
func (c *call) show(value any, forPeople func(io.Writer)) error {
	out := bufio.NewWriterSize(c.OutOrStdout(), 64<<10) // keeps the first error for Flush
	if c.format == jsonFormat {
		return errors.Join(writeJSON(out, value), out.Flush())
	}
	forPeople(out)
	return out.Flush()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// say prints to a writer that reports its own errors, or to standard error,
// where there is nobody left to tell.
func say(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// span writes the time between two moments; an end of zero is now.
func span(start, end events.WallTime, now time.Time) string {
	if start == 0 {
		return ""
	}
	length := now.Sub(start.Time())
	if end != 0 {
		length = end.Time().Sub(start.Time())
	}
	return brief(length)
}

func brief(length time.Duration) string {
	if length < time.Second {
		return max(length, 0).Round(time.Millisecond).String()
	}
	return length.Round(time.Second).String()
}
