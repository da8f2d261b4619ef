package main

import (
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
