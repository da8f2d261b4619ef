package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A password with a character that is not escaped falls into pieces, which are read as a
// host, a database or a parameter, and then show in errors. So no error here quotes a bad DSN.
const dsnForms = `write postgres://user:password@host/database, with @ / ? & % in a value as %40 %2F %3F %26 %25, ` +
	`or host=… user=… password='…' dbname=…`

var (
	urlForm = regexp.MustCompile(`^postgres(ql)?://`)
	// strayAt is an @ other than one that ends the user and password.
	strayAt = regexp.MustCompile(`(?s)://.*(?:[@/]|\?\w+=).*@`)
	// strayPair is key=value text inside another value, as with pairs that are joined by semicolons.
	strayPair     = regexp.MustCompile(`[=;]`)
	parameterName = regexp.MustCompile(`^[\w.]+$`)
)

func parse(dsn string) (*pgconn.Config, error) {
	dsn = strings.TrimSpace(dsn)
	config, err := pgconn.ParseConfig(dsn)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("dsn: %w", unreadable)
	}
	valid := err == nil && (!urlForm.MatchString(dsn) || !strayAt.MatchString(dsn)) &&
		!strayPair.MatchString(config.Host+config.User+config.Database)
	if valid {
		for name := range config.RuntimeParams {
			valid = valid && parameterName.MatchString(name)
		}
	}
	if !valid {
		return nil, errors.New("the dsn, or an option in it such as port or sslmode, is not valid; " + dsnForms)
	}
	return config, nil
}

// connect opens a connection, and tells secret the password, which may have come from the environment or a file.
func connect(ctx context.Context, dsn string, secret func(string)) (*pgconn.PgConn, error) {
	config, err := parse(dsn)
	if err != nil {
		return nil, err
	}
	secret(config.Password)
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "atoll"
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	const undefinedObject = "42704"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedObject {
		return nil, errors.New("the dsn has a parameter that the server does not know; " + dsnForms)
	} else if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " ")) // on one line, and without the config that err holds
	}
	return conn, nil
}
