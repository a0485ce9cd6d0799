package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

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
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return errors.Join(encoder.Encode(value), out.Flush())
	}
	forPeople(out)
	return out.Flush()
}

// listing returns a command that prints items as a JSON array or as a table.
func listing[T any](c *cli, use, short, header string, fetch func(*call) ([]T, error), row func(T) []any) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: c.connected(func(c *call) error {
		items, err := fetch(c)
		if err != nil {
			return err
		}
		return c.show(items, func(w io.Writer) { table(w, items, header, row) })
	})}
}

// table takes its header as column names separated by spaces. It does its own
// padding, since tabwriter is slow over a large cluster's containers.
func table[T any](w io.Writer, items []T, header string, row func(T) []any) {
	cells := strings.Fields(header)
	widths := make([]int, len(cells))
	cells = slices.Grow(cells, len(items)*len(widths))
	for _, item := range items {
		for _, value := range row(item) {
			text, isText := value.(string)
			if !isText {
				text = fmt.Sprint(value)
			}
			cells = append(cells, cmp.Or(events.OneLine(text), "-"))
		}
	}
	for i, cell := range cells {
		widths[i%len(widths)] = max(widths[i%len(widths)], utf8.RuneCountInString(cell))
	}
	var line []byte
	for cells := range slices.Chunk(cells, len(widths)) {
		line = line[:0]
		for i, cell := range cells[:len(cells)-1] {
			line = append(append(line, cell...), strings.Repeat(" ", widths[i]+2-utf8.RuneCountInString(cell))...)
		}
		line = append(append(line, cells[len(cells)-1]...), '\n')
		_, _ = w.Write(line) // see say
	}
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
