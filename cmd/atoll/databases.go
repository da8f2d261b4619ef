package main

import (
	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/sqlsource"
	"github.com/atoll/atoll/actors/sqlsource/postgres"
	"github.com/atoll/atoll/actors/sqlsource/sqlite"
)

func databases() []actors.Type { return []actors.Type{sqlsource.Type(postgres.Driver, sqlite.Driver)} }
