package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const weft = "Weft"

type figure struct {
	work
	system string
	value  float64
}

type results []figure

// comparison is Weft and the best peer at one work.
type comparison struct{ own, peer figure }

func (c comparison) ratio() float64 {
	if c.own.Rate {
		return c.own.value / c.peer.value
	}
	return c.peer.value / c.own.value
}

func (r results) compare() (all []comparison) {
	for _, w := range allWork() {
		var c comparison
		for _, f := range r {
			switch {
			case f.work != w:
			case f.system == weft:
				c.own = f
			case c.peer.system == "" || w.Rate == (f.value > c.peer.value):
				c.peer = f
			}
		}
		if c.own.system != "" && c.peer.system != "" {
			all = append(all, c)
		}
	}
	return all
}

func (f figure) String() string {
	rounded := must(strconv.ParseFloat(fmt.Sprintf("%.3g", f.value), 64))
	return humanize.Commaf(rounded) + " " + f.Unit
}

// writeTable writes Markdown: the ratios, and then the figures that are not among them.
func (r results) writeTable(w io.Writer) error {
	lines, shown := []string{"| Work | Weft | Best peer | Ratio | Target |", "|---|---|---|---|---|"}, map[figure]bool{}
	for _, c := range r.compare() {
		verdict := "met"
		if c.ratio() < c.own.Target {
			verdict = "missed"
		}
		lines = append(lines, fmt.Sprintf("| %s | %v | %v, %s | %.1f× | %v×, %s |", c.own.Name, c.own, c.peer, c.peer.system, c.ratio(), c.own.Target, verdict))
		shown[c.own], shown[c.peer] = true, true
	}
	lines = append(lines, "", "| Work | System | Figure |", "|---|---|---|")
	for _, f := range r {
		if !shown[f] {
			lines = append(lines, fmt.Sprintf("| %s | %s | %v |", f.Name, f.system, f))
		}
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// chart draws each ratio as a bar on a logarithmic scale, with a tick at its target.
func (r results) chart() []byte {
	const left, decade, row = 290, 170, 28
	x := func(ratio float64) float64 { return left + decade*math.Log10(max(ratio, 1)) }
	all := r.compare()
	out, bottom := new(bytes.Buffer), row*len(all)+36
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="840" height="%d" font-family="sans-serif" font-size="13">`+"\n", bottom+26)
	fmt.Fprintf(out, `<rect width="100%%" height="100%%" fill="white"/><text x="%d" y="20">Times better than the best peer; the tick is the target</text>`+"\n", left)
	for ratio := 1.0; ratio <= 1000; ratio *= 10 {
		fmt.Fprintf(out, `<path d="M%.0f 32V%d" stroke="#ccc"/><text x="%.0[1]f" y="%[3]d" text-anchor="middle">%v×</text>`+"\n", x(ratio), bottom, bottom+16, ratio)
	}
	for i, c := range all {
		y, colour := 40+row*i, "#2a7f62"
		if c.ratio() < c.own.Target {
			colour = "#c46a1b"
		}
		fmt.Fprintf(out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+13, html.EscapeString(c.own.Name))
		fmt.Fprintf(out, `<rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/>`, left, y, x(c.ratio())-left, colour)
		fmt.Fprintf(out, `<path d="M%.0f %dv24" stroke="black" stroke-width="2"/>`, x(c.own.Target), y-3)
		fmt.Fprintf(out, `<text x="%.0f" y="%d">%.1f×</text>`+"\n", x(max(c.ratio(), c.own.Target))+6, y+13, c.ratio())
	}
	out.WriteString("</svg>\n")
	return out.Bytes()
}
