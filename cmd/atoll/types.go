package main

import "github.com/atoll/atoll/actors"

// connectors are the actor types that the program has beside the built-in ones.
func connectors() []actors.Type { return append(databases(), brokers()...) }
