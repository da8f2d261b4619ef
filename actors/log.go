package actors

import (
	"os"
	"sync"
)

var logType = Type{
	Name:     "log",
	Doc:      "Appends each message as a line to a file, or to standard output.",
	IO:       true,
	Settings: func() Settings { return new(logSettings) },
}

type logSettings struct {
	File string `json:"file" doc:"The file to append to; it is created if absent. Without it, standard output."`
}

type logSink struct {
	path string
	mu   sync.Mutex
	file *os.File
	torn bool // a failed write left part of a line
}

func (s *logSettings) Build(env *Env) Actor {
	if s.File == "" {
		return Actor{Sink: (&logSink{file: os.Stdout}).write}
	}
	sink := &logSink{path: env.Path(s.File)}
	return Actor{Sink: sink.write, Close: sink.close, Files: []string{sink.path}}
}

func (l *logSink) write(j *Job) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return err
		}
	}
	lines := j.In.Lines()
	if l.torn {
		lines = append([]byte{'\n'}, lines...)
	}
	n, err := l.file.Write(lines)
	if n > 0 {
		l.torn = lines[n-1] != '\n'
	}
	return err
}

func (l *logSink) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
