package httpapi

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/system"
)

func (s *Server) spawn(c *call) error {
	spec, err := c.readBody(nil, min(s.sys.MaxMessage(), system.MaxRestrictedBytes), "put a large table in a map of the server's spec")
	if err != nil {
		return err
	}
	actor, err := s.sys.SpawnRestricted(spec)
	if err != nil {
		return err
	}
	s.log.Info("actors spawned", "actors", actor.Spawned())
	return sendJSON(c, http.StatusCreated, map[string][]string{"names": actor.Spawned()})
}

func (s *Server) remove(c *call) error {
	if err := s.sys.Remove(c.context(0), c.lane.name); err != nil {
		return err
	}
	s.log.Info("actor removed, with its graph", "actor", c.lane.name)
	c.send(http.StatusNoContent, nil)
	return nil
}

type actorView struct {
	system.ActorStatus
	Spec jsontext.Value `json:"spec,omitzero"`
}

func (s *Server) listActors(c *call) error {
	withSpecs := c.r.URL.Query().Get("spec") != "false"
	views := []actorView{}
	for _, a := range s.sys.Actors() {
		view := actorView{ActorStatus: a}
		if withSpecs {
			view.Spec = a.Spec()
		}
		views = append(views, view)
	}
	return sendJSON(c, http.StatusOK, views)
}

func (s *Server) showActor(c *call) error {
	all := s.sys.Actors()
	at := slices.IndexFunc(all, func(a system.ActorStatus) bool { return a.Name == c.lane.name })
	if at < 0 {
		return fmt.Errorf("actor %q: %w", c.lane.name, system.ErrNotFound)
	}
	return sendJSON(c, http.StatusOK, actorView{all[at], all[at].Spec()})
}
