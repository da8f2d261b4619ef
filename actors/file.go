package actors

import (
	"context"
	"os"

	"github.com/atoll/atoll/internal/rows"
)

var fileType = Type{
	Name:     "file",
	Doc:      "Emits each row of a CSV or JSON file, then ends.",
	IO:       true,
	Settings: func() Settings { return new(fileSettings) },
}

type fileSettings struct {
	Path string `json:"path" required:"true" doc:"The file; one that ends in .gz is unpacked."`
	rows.Options
}

func (s *fileSettings) Build(env *Env) Actor {
	checkReading(env, s.Options)
	path := env.Path(s.Path)
	return Actor{Files: []string{path}, Source: func(ctx context.Context, in Inlet) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return SendBatches(ctx, in, rows.NewReader(file, tableConfig(in, path, s.Options)).Read)
	}}
}

func checkReading(env *Env, o rows.Options) {
	o.Check(func(field, problem string) { env.Problem(field, "%s", problem) })
}

// tableConfig is how a source reads the rows of a file or a body with that name.
func tableConfig(in Inlet, name string, o rows.Options) rows.Config {
	r := in.Reading()
	return rows.Config{Options: o, Name: name, Table: true, Key: r.Key, KeyOptional: !r.KeyRequired, MaxMessage: r.MaxMessage}
}
