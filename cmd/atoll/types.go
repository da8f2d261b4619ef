package main

import (
	"slices"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/kafka"
	"github.com/atoll/atoll/actors/mqtt"
	"github.com/atoll/atoll/actors/nats"
	"github.com/atoll/atoll/actors/sqlsource"
	"github.com/atoll/atoll/actors/sqlsource/postgres"
	"github.com/atoll/atoll/actors/sqlsource/sqlite"
)

// connectors are the actor types that the program has beside the built-in ones.
func connectors() []actors.Type {
	return slices.Concat([]actors.Type{sqlsource.Type(postgres.Driver, sqlite.Driver)}, kafka.Types(), nats.Types(), mqtt.Types())
}

// allTypes are the actor types that a spec can name in this program.
func allTypes() []actors.Type { return append(actors.Builtin(), connectors()...) }
