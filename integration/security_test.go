//go:build kafka

package integration_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// newUnsignedToken returns an unsecured JWT, which the broker's default OAUTHBEARER validator accepts.
func newUnsignedToken(lifetime time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"user","exp":%d}`, time.Now().Add(lifetime).Unix())) + "."
}

const (
	mutualTLSAddress, saslAddress = "127.0.0.1:25211", "127.0.0.1:25212"
	securedListeners              = `
listeners=PLAINTEXT://127.0.0.1:25201,CONTROLLER://127.0.0.1:@CONTROLLER@,SSL://` + mutualTLSAddress + `,SASL_SSL://` + saslAddress + `
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
inter.broker.listener.name=PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_user="s3cret";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
`
)

func TestSingleBroker_LabelsAndAuthentication(t *testing.T) {
	directory := t.TempDir()
	certificate, key := kafkatest.GenerateCertificate(t)
	certPath := testutil.WriteFile(t, directory, "cert.pem", certificate)
	keyPath := testutil.WriteFile(t, directory, "key.pem", key)
	c := startCluster(t, 1, 25201, fmt.Sprintf(securedListeners, testutil.WriteFile(t, directory, "keystore.pem", key+certificate), certPath))
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		alterResults, err := c.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "user", Password: "s3cret", Mechanism: mechanism, Iterations: 4096}})
		testutil.RequireNoError(t, cmp.Or(err, alterResults.Error()))
	}
	c.checkCommandsProduceEqualLabels(t)
	c.checkAvroDecoding(t)
	c.checkShardsEqualUnshardedReplay(t)

	c.CreateTopic("in", 3)
	inputs := kafkatest.GenerateTickets("in", 3, 0, 30)
	c.ProduceRecords(inputs...)
	startMember := func(name string, flags ...string) *process {
		return startProcess(t, append([]string{"run", "--model", votesModelPath, "--topic", "in", "--group", name, "--out-topic", name}, flags...)...)
	}
	assertConsumesTopic := func(name string, flags ...string) {
		c.CreateTopic(name, 1)
		member := startMember(name, flags...)
		c.StartTopicReader(name).VerifyLabels(inputs)
		member.stopProcess()
		if lag := c.GetLag(name, "in"); lag != 0 {
			t.Errorf("group %s has lag %d, expected 0", name, lag)
		}
	}
	assertConnectionFails := func(expectedMessage string, flags ...string) string {
		member := startMember("mutual", flags...)
		member.requireExitCode(1)
		testutil.AssertContains(t, member.readLog(), expectedMessage)
		return member.readLog()
	}
	assertConsumesTopic("mutual", "--brokers", mutualTLSAddress, "--tls-ca", certPath, "--tls-cert", certPath, "--tls-key", keyPath, "--exactly-once")
	assertConnectionFails("--tls-cert", "--brokers", mutualTLSAddress, "--tls-ca", certPath)
	assertConnectionFails("--tls-ca", "--brokers", mutualTLSAddress, "--tls")
	assertConnectionFails("--tls", "--brokers", mutualTLSAddress)
	assertConnectionFails("--sasl-mechanism", "--brokers", saslAddress, "--tls-ca", certPath)
	for mechanism, secrets := range map[string][2]string{
		"plain": {"s3cret", "wr0ng"}, "scram-sha-256": {"s3cret", "wr0ng"}, "scram-sha-512": {"s3cret", "wr0ng"},
		"oauthbearer": {newUnsignedToken(time.Hour), newUnsignedToken(-time.Hour)},
	} {
		buildSASLFlags := func(secret string) []string {
			secretPath := testutil.WriteFile(t, t.TempDir(), "secret", secret+"\n")
			return []string{"--brokers", saslAddress, "--tls-ca", certPath, "--sasl-mechanism", mechanism, "--sasl-user", "user", "--sasl-password-file", secretPath}
		}
		assertConsumesTopic(mechanism, buildSASLFlags(secrets[0])...)
		if log := assertConnectionFails("SASL authentication failed", buildSASLFlags(secrets[1])...); strings.Contains(log, secrets[1]) {
			t.Errorf("the log contains the secret: %s", log)
		}
	}
}
