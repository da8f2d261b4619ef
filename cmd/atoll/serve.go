package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/httpapi"
	"github.com/atoll/atoll/internal/shell"
	"github.com/atoll/atoll/system"
)

// serving is what the command line of serve says.
type serving struct {
	spec, listen, cert, key string
	rejects                 string
	maxMessage              int
	logFormat               string
	logLevel                slog.Level
}

func serveCommand() *cobra.Command {
	var s serving
	cmd := &cobra.Command{
		Use:   "serve [SPEC]",
		Short: "Serve a spec over HTTP, with metrics and a web page",
		Long: `Serves the API, the metrics and the web page. What the spec's own sources emit goes to standard output.
SIGHUP reloads the spec. SIGINT and SIGTERM finish what is in flight, for 30 s at most.

Only this machine is served unless ATOLL_TOKEN is set; /api and /metrics then need it as a bearer token.`,
		Example: `  atoll serve spec.json
  ATOLL_TOKEN=$(cat token) atoll serve spec.json --listen :8443 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				s.spec = args[0]
			}
			return s.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.listen, "listen", "127.0.0.1:8000", "`address` to listen on; beyond loopback it needs ATOLL_TOKEN")
	flags.StringVar(&s.cert, "tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	flags.StringVar(&s.key, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.StringVar(&s.rejects, "rejects", "", "append the rejected messages of the spec's sources to this `file` (default: log them)")
	maxMessageFlag(flags, &s.maxMessage)
	flags.StringVar(&s.logFormat, "log-format", "", "`format` of the log: json or text (default: text on a terminal, else json)")
	flags.Func("log-level", "least `level` to log: debug, info (default), warn or error", func(text string) error {
		if s.logLevel.UnmarshalText([]byte(text)) != nil {
			return errors.New("give debug, info, warn or error")
		}
		return nil
	})
	return cmd
}

func (s *serving) run(interrupt context.Context) (err error) {
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP) // from the start, or an early one would end the process

	config := httpapi.Config{Token: strings.TrimSpace(os.Getenv("ATOLL_TOKEN")), Registry: prometheus.NewRegistry(), Version: version}
	config.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if s.spec != "" {
		config.ReadSpec = s.readSpec
	}
	address, err := s.address(config.Token != "")
	if err != nil {
		return err
	}
	if config.TLS, err = s.tls(); err != nil {
		return err
	}
	var rejects shell.Rejects
	sys, err := s.newSystem(interrupt, config.Registry, &rejects)
	if err != nil {
		return err
	}
	deadline, cancel := shell.Drain(interrupt)
	defer cancel()
	defer func() { err = cmp.Or(err, sys.Close(deadline), rejects.Close()) }()
	if err := rejects.Open(s.rejects, true); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	scheme := "https://"
	if config.TLS == nil {
		if scheme = "http://"; !address.IP.IsLoopback() {
			sys.Logger().Warn("the token crosses the network as plain text; set --tls-cert and --tls-key, or put a TLS proxy in front")
		}
	}
	sys.Logger().Info("listening", "url", scheme+listener.Addr().String())
	server := httpapi.New(sys, config)
	go func() {
		for range hangup {
			_ = server.Reload(interrupt) // it logs the result
		}
	}()
	sys.Start()
	context.AfterFunc(interrupt, sys.Stop) // they drain beside the requests, not after them
	return server.Serve(interrupt, deadline, listener)
}

func (s *serving) readSpec() ([]byte, error) {
	spec, _, err := readFilledSpec(s.spec)
	return spec, err
}

func (s *serving) newSystem(ctx context.Context, registry prometheus.Registerer, rejects *shell.Rejects) (*system.System, error) {
	logger, err := s.logger()
	var spec []byte
	if err == nil && s.spec != "" {
		spec, err = s.readSpec()
	}
	if err != nil {
		return nil, err
	}
	out := system.Output{Write: func(b *batch.Batch) error {
		_, err := os.Stdout.Write(b.Lines())
		return err
	}}
	if s.rejects != "" {
		out.Reject = rejects.Add
	}
	return system.New(ctx, spec, system.WithFile(s.spec), system.WithTypes(connectors()...), system.WithOutput(out),
		system.WithPatience(), system.WithLogger(logger), system.WithRegistry(registry), system.WithMaxMessage(s.maxMessage))
}

func (s *serving) address(guarded bool) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, shell.Usagef("--listen takes a host and a port, such as 127.0.0.1:8000: %w", err)
	}
	if !guarded && !address.IP.IsLoopback() {
		return nil, shell.Usagef("--listen %s is open to other machines; set ATOLL_TOKEN to a secret that they must send, or listen on 127.0.0.1", s.listen)
	}
	return address, nil
}

func (s *serving) tls() (*tls.Config, error) {
	if s.cert == "" && s.key == "" {
		return nil, nil
	}
	if s.cert == "" || s.key == "" {
		return nil, shell.Usagef("give both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(s.cert, s.key)
	if err != nil {
		return nil, shell.Usagef("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}

func (s *serving) logger() (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: s.logLevel}
	switch {
	case s.logFormat == "text", s.logFormat == "" && term.IsTerminal(int(os.Stderr.Fd())):
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case s.logFormat == "json", s.logFormat == "":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, shell.Usagef("--log-format is json or text, not %q", s.logFormat)
}
