package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/stats"
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// The plot area of a chart, in the units of its SVG.
const plotWidth, plotHeight = 1000.0, 160.0

// maxBuckets is about as many points as a line can show.
const maxBuckets = 400

// chart is all that the page needs to draw lines over the time of a run.
type chart struct {
	Title  string
	Lines  []line
	Faults []band
	XTicks []tick
	YTicks []tick
}

type line struct{ Name, Path string }

type band struct {
	X, Width float64
	Label    string
}

type tick struct {
	At    float64
	Label string
}

// timeline cuts a run into buckets of whole seconds.
type timeline struct {
	bucket  time.Duration
	buckets int
}

func newTimeline(end history.Time) timeline {
	bucket := (end / maxBuckets).Truncate(time.Second) + time.Second
	return timeline{bucket: bucket, buckets: max(1, int(end/bucket))}
}

// index returns the bucket of t. The last, partial one is left out, where a rate would seem to drop.
func (tl timeline) index(t history.Time) (i int, ok bool) {
	i = int(t / tl.bucket)
	return i, t >= 0 && i < tl.buckets
}

func (tl timeline) x(t history.Time) float64 {
	return min(1, float64(t)/float64(tl.bucket)/float64(tl.buckets)) * plotWidth
}

func (tl timeline) chart(title string, faults []history.Fault) chart {
	c := chart{Title: title}
	for _, f := range faults {
		label := fmt.Sprintf("%s on %s at %s", f.Name, strings.Join(f.Victims, " "), clock(f.Start))
		c.Faults = append(c.Faults, band{X: tl.x(f.Start), Width: max(1, tl.x(f.End)-tl.x(f.Start)), Label: label})
	}
	length := tl.bucket * time.Duration(tl.buckets)
	unit := time.Second
	if length > 5*time.Minute {
		unit = time.Minute
	}
	step := time.Duration(roundUp(max(1, float64(length/unit)/10))) * unit
	for t := time.Duration(0); t <= length; t += step {
		c.XTicks = append(c.XTicks, tick{At: tl.x(t), Label: clock(t)})
	}
	return c
}

// line joins one height from 0 to 1 for each bucket. NaN leaves a gap.
func (tl timeline) line(name string, height func(bucket int) float64) line {
	var path strings.Builder
	pen := "M"
	for i := range tl.buckets {
		h := height(i)
		if math.IsNaN(h) {
			pen = "M"
			continue
		}
		// The stroke of no length shows a point that has no neighbour.
		fmt.Fprintf(&path, "%s%.1f %.1fh0", pen, tl.x(tl.bucket*time.Duration(i)+tl.bucket/2), y(h))
		pen = "L"
	}
	return line{Name: name, Path: path.String()}
}

func y(height float64) float64 { return plotHeight * (1 - min(1, max(0, height))) }

// roundUp returns the least of 1, 2, 5, 10, 20 and so on that is not below v.
func roundUp(v float64) float64 {
	for decade := 1.0; ; decade *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if digit*decade >= v {
				return digit * decade
			}
		}
	}
}

func throughputChart(h *history.History) chart {
	tl := newTimeline(h.End)
	outcomes := []history.Outcome{history.Done, history.Refused, history.Unknown}
	rates := make(map[history.Outcome][]float64)
	for _, outcome := range outcomes {
		rates[outcome] = make([]float64, tl.buckets)
	}
	var peak float64
	for _, send := range h.Sends {
		if i, ok := tl.index(send.End); ok {
			rates[send.Outcome][i] += 1 / tl.bucket.Seconds()
			peak = max(peak, rates[send.Outcome][i])
		}
	}
	c, top := tl.chart("Sends a second, by outcome", h.Faults), roundUp(peak)
	for _, outcome := range outcomes {
		c.Lines = append(c.Lines, tl.line(string(outcome), func(i int) float64 { return rates[outcome][i] / top }))
	}
	for _, height := range []float64{0, 0.5, 1} {
		c.YTicks = append(c.YTicks, tick{At: y(height), Label: fmt.Sprint(top * height)})
	}
	return c
}

func latenessChart(h *history.History) chart {
	const decades = 5 // from 1 ms
	tl := newTimeline(h.End)
	lateness := make([][]time.Duration, tl.buckets)
	for _, d := range deliveriesOf(h) {
		if i, ok := tl.index(d.read); ok {
			lateness[i] = append(lateness[i], d.read-d.due)
		}
	}
	percentile := func(p float64) func(int) float64 {
		return func(i int) float64 {
			if len(lateness[i]) == 0 {
				return math.NaN()
			}
			return math.Log10(max(1, stats.Sorted(lateness[i]).Percentile(p).Seconds()*1000)) / decades
		}
	}
	c := tl.chart("Lateness at the consumer", h.Faults)
	c.Lines = []line{tl.line("p99", percentile(99)), tl.line("median", percentile(50))}
	for decade, label := range [decades + 1]string{"1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"} {
		c.YTicks = append(c.YTicks, tick{At: y(float64(decade) / decades), Label: label})
	}
	return c
}

// clock spells a moment of the run as minutes and seconds.
func clock(t history.Time) string {
	return fmt.Sprintf("%d:%02d", int(t.Minutes()), int(t.Seconds())%60)
}
