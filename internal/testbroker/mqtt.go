package testbroker

import (
	"bufio"
	"context"
	"crypto/sha512"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"
)

// MQTT is a broker in a process of its own, with no limit on its queues.
type MQTT struct {
	Config
	// Settings are further lines of its configuration.
	Settings []string

	process *exec.Cmd
	ended   chan struct{}
}

func (m *MQTT) configure() (path string, err error) {
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(m.Address)
	lines := []string{"listener " + port + " " + host, "user " + me.Username, "max_queued_messages 0", "set_tcp_nodelay true",
		"persistence true", "persistence_location " + m.Dir + string(filepath.Separator), "allow_anonymous " + strconv.FormatBool(m.Secure == nil)}
	if m.MaxBytes > 0 {
		lines = append(lines, fmt.Sprint("max_packet_size ", m.MaxBytes))
	}
	if s := m.Secure; s != nil {
		const salt = "twelve bytes"
		sum, text := sha512.Sum512([]byte(s.Password+salt)), base64.StdEncoding.EncodeToString
		users := filepath.Join(m.Dir, "users")
		err = os.WriteFile(users, fmt.Appendf(nil, "%s:$6$%s$%s\n", s.Username, text([]byte(salt)), text(sum[:])), 0o600)
		lines = append(lines, "password_file "+users, "cafile "+s.Cert, "certfile "+s.Cert, "keyfile "+s.Key, "require_certificate true")
	}
	path = filepath.Join(m.Dir, "mosquitto.conf")
	return path, errors.Join(err, os.WriteFile(path, []byte(strings.Join(append(lines, m.Settings...), "\n")+"\n"), 0o600))
}

// Start implements Broker.
func (m *MQTT) Start() error {
	path, err := m.configure()
	if err != nil {
		return err
	}
	var said strings.Builder
	process, ended := exec.Command(m.Program, "-c", path), make(chan struct{})
	process.Stderr = &said
	if err := process.Start(); err != nil {
		return err
	}
	m.process, m.ended = process, ended
	go func() {
		_ = process.Wait()
		close(ended)
	}()
	for poll := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-ended:
			return fmt.Errorf("%s ended: %s", m.Program, &said)
		case <-poll:
			if conn, err := net.Dial("tcp", m.Address); err == nil {
				return conn.Close()
			}
		}
	}
}

// Stop implements Broker.
func (m *MQTT) Stop() {
	if m.process != nil {
		if m.process.Process.Signal(os.Interrupt) != nil {
			_ = m.process.Process.Kill()
		}
		<-m.ended
	}
}

func (m *MQTT) subscription(topic, group string) string {
	if m.Shared {
		return "$share/" + group + "/" + topic
	}
	return topic
}

// Prepare implements Broker.
func (m *MQTT) Prepare(topic, group string) error {
	c, err := m.connect(group + "0")
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.client.Subscribe(c.alive, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: m.subscription(topic, group), QoS: 1}}})
	return err
}

// Consumer implements Broker.
func (m *MQTT) Consumer(topic, group string, member int) Actor {
	return m.actor("mqtt-consumer", "keepAlive", Params{"url": "mqtt://" + m.Address, "topic": m.subscription(topic, group), "clientId": fmt.Sprint(group, member)})
}

// Producer implements Broker.
func (m *MQTT) Producer(topic string) Actor {
	return m.actor("mqtt-producer", "", Params{"url": "mqtt://" + m.Address, "topic": topic})
}

// Dial implements Broker.
func (m *MQTT) Dial(_, group string) (Client, error) {
	if group != "" {
		group += "0"
	}
	return m.connect(group)
}

type mqttClient struct {
	conn    *bufferedConn
	client  *paho.Client
	session *state.State
	queue   chan *paho.Publish
	alive   context.Context
	end     context.CancelCauseFunc
}

// bufferedConn saves the client a system call for each byte of a header.
type bufferedConn struct {
	net.Conn
	sync.Mutex
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// unacknowledging leaves it to Consume to acknowledge, which is faster than the client's manual mode.
type unacknowledging struct{ *state.State }

func (unacknowledging) Ack(*packets.Publish) error { return nil }

func (m *MQTT) connect(clientID string) (*mqttClient, error) {
	const window = 2048
	conn, err := net.Dial("tcp", m.Address)
	if err != nil {
		return nil, err
	}
	hello := &paho.Connect{ClientID: clientID, CleanStart: clientID == "", Properties: &paho.ConnectProperties{
		SessionExpiryInterval: new(uint32(3600)), ReceiveMaximum: new(uint16(window))}}
	if s := m.Secure; s != nil {
		conn = tls.Client(conn, s.TLS)
		hello.Username, hello.Password, hello.UsernameFlag, hello.PasswordFlag = s.Username, []byte(s.Password), true, true
	}
	c := &mqttClient{conn: &bufferedConn{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}, session: state.NewInMemory(), queue: make(chan *paho.Publish, window)}
	c.alive, c.end = context.WithCancelCause(context.Background())
	c.client = paho.NewClient(paho.ClientConfig{Conn: c.conn, Session: unacknowledging{c.session}, OnClientError: c.end, PacketTimeout: time.Minute,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			select {
			case c.queue <- r.Packet:
			case <-c.alive.Done():
			}
			return true, nil
		}}})
	_, err = c.client.Connect(c.alive, hello)
	return c, err
}

func (c *mqttClient) Close() {
	c.end(nil)
	_ = c.client.Disconnect(new(paho.Disconnect))
}

func (c *mqttClient) Publish(topic string, values [][]byte) (err error) {
	answers := make([]<-chan packets.ControlPacket, len(values))
	for i, value := range values {
		p := &packets.Publish{Topic: topic, Payload: value, QoS: 1}
		if answers[i], err = c.session.AddToSession(c.alive, p); err != nil {
			return err
		}
		if _, err = p.WriteTo(c.conn); err != nil {
			return err
		}
	}
	for _, answer := range answers {
		select {
		case <-c.alive.Done():
			return context.Cause(c.alive)
		case packet := <-answer:
			if ack, ok := packet.Content.(*packets.Puback); !ok || ack.ReasonCode >= packets.PubackUnspecifiedError {
				return errors.New("the broker did not take a message")
			}
		}
	}
	return nil
}

func (c *mqttClient) Consume(ctx context.Context, handle func([]Record) error) error {
	defer context.AfterFunc(ctx, func() { c.end(nil) })()
	for c.alive.Err() == nil {
		messages := waiting(c.alive, c.queue)
		records := make([]Record, len(messages))
		for i, m := range messages {
			records[i].Value = m.Payload
			for _, p := range m.Properties.User {
				records[i].header(p.Key, p.Value)
			}
		}
		if err := handle(records); err != nil {
			return err
		}
		for _, m := range messages {
			_ = c.session.Ack(&packets.Publish{PacketID: m.PacketID, QoS: m.QoS}) // QoS 0 has none
		}
	}
	return nil
}
