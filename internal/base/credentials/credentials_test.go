package credentials

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestReadSecret_FileOverridesDefault(t *testing.T) {
	path := testutil.WriteFile(t, t.TempDir(), "secret", " from file \r\n")
	for path, expected := range map[string]string{path: " from file ", "": "default"} {
		actual, err := ReadSecret(hint.SASLPasswordFile, "password", path, "default")
		if err != nil || actual != expected {
			t.Errorf("path %q: secret is %q and error is %v; expected %q", path, actual, err, expected)
		}
	}
}

func TestReadSecret_ErrorsHaveHintAndOmitPath(t *testing.T) {
	directory := t.TempDir()
	for path, expected := range map[string]string{
		"": "the password is missing or empty",
		testutil.WriteFile(t, directory, "empty", "\n"): "the password is missing or empty",
		filepath.Join(directory, "s3cret"):              "cannot read the password file",
	} {
		_, err := ReadSecret(hint.SASLPasswordFile, "password", path, "")
		testutil.AssertErrorContains(t, err, expected)
		if hint.FindCode(err) != hint.SASLPasswordFile || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("path %q: error %q has hint %d; expected the caller's hint and no path", path, err, hint.FindCode(err))
		}
	}
}

func TestLoadTLSConfig_SelectsRootCAs(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config, err := LoadTLSConfig(hint.TLSAuthority, "broker", testutil.WriteFile(t, t.TempDir(), "ca.pem", string(certificatePEM)))
	testutil.RequireNoError(t, err)
	_, err = server.Certificate().Verify(x509.VerifyOptions{Roots: config.RootCAs})
	testutil.RequireNoError(t, err)

	config, err = LoadTLSConfig(hint.TLSAuthority, "broker", "")
	if err != nil || config.RootCAs != nil {
		t.Errorf("empty path: config is %v and error is %v; expected the system's root CAs", config, err)
	}
}

func TestLoadTLSConfig_RejectsInvalidFiles(t *testing.T) {
	directory := t.TempDir()
	for path, expected := range map[string]string{
		filepath.Join(directory, "missing.pem"):                        "cannot read the broker CA file",
		testutil.WriteFile(t, directory, "ca.jks", "\xfe\xed\xfe\xed"): "contains no PEM certificate",
	} {
		_, err := LoadTLSConfig(hint.TLSAuthority, "broker", path)
		testutil.AssertErrorContains(t, err, expected, path)
		if actual := hint.FindCode(err); actual != hint.TLSAuthority {
			t.Errorf("path %q: hint %d, expected %d", path, actual, hint.TLSAuthority)
		}
	}
}
