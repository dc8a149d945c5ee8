package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/pprof"

	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/jobs"
)

// record arranges for the profile and the trace. It opens their files at once, so
// that a bad path does not cost a run. The function it returns completes them.
func (c *runCmd) record(o *run.Options) (finish func() error, err error) {
	var profile, trace *outputFile
	var samples bytes.Buffer // package pprof would not report a failed write
	var recording *jobs.Recording
	o.Started = func(w *world.World) error {
		if trace != nil {
			recording = w.Sched.Record(0)
			trace.content = recording.WriteTrace
		}
		if profile == nil {
			return nil
		}
		profile.content = func(w io.Writer) error {
			_, err := samples.WriteTo(w)
			return err
		}
		return pprof.StartCPUProfile(&samples)
	}
	o.Stopped = func() {
		if profile != nil {
			pprof.StopCPUProfile()
		}
		if recording != nil {
			recording.Stop()
		}
	}
	if c.CPUProfile != "" {
		profile, err = openOutput(c.CPUProfile, c.Source.Scene)
	}
	if c.Trace != "" && err == nil {
		trace, err = openOutput(c.Trace, c.Source.Scene, c.CPUProfile)
	}
	return func() error { return errors.Join(profile.finish(), trace.finish()) }, err
}

// outputFile keeps what it held before until there is something to replace it.
type outputFile struct {
	file    *os.File
	created bool
	content func(io.Writer) error // nil until the run has started
}

// openOutput opens a file, unless writing it would overwrite one of the others.
func openOutput(path string, others ...string) (*outputFile, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		for _, other := range others {
			if in, err := os.Stat(other); err == nil && os.SameFile(info, in) {
				return nil, fmt.Errorf("writing %s would overwrite a file that this run uses", path)
			}
		}
	}
	_, absent := os.Lstat(path)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	return &outputFile{file: f, created: errors.Is(absent, fs.ErrNotExist)}, nil
}

// finish writes the content, or if there is none, leaves the path as it found it.
func (o *outputFile) finish() error {
	switch {
	case o == nil:
		return nil
	case o.content == nil && o.created:
		return errors.Join(o.file.Close(), os.Remove(o.file.Name()))
	case o.content == nil:
		return o.file.Close()
	}
	info, err := o.file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = o.file.Truncate(0)
	}
	if err == nil {
		err = o.content(o.file)
	}
	return errors.Join(err, o.file.Close())
}
