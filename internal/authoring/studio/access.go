package studio

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
)

// IsLoopback reports whether host, a name or an address without a port, is localhost or a loopback address.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// isLocalSameOrigin checks Host as well as Origin, because with DNS rebinding another site's requests are same-origin.
func isLocalSameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return IsLoopback((&url.URL{Host: r.Host}).Hostname()) && (origin == "" || origin == "http://"+r.Host)
}

// RequireSecretPath serves handler under a random basePath, because every user of the machine can connect to a
// loopback port. A cookie would not protect it: browsers send cookies to all ports of a host.
func RequireSecretPath(handler http.Handler) (protected http.Handler, basePath string) {
	prefix := "/" + rand.Text()
	basePath = prefix + "/"
	handler = http.StripPrefix(prefix, handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestPrefix := r.URL.Path[:min(len(r.URL.Path), len(basePath))]
		if subtle.ConstantTimeCompare([]byte(requestPrefix), []byte(basePath)) != 1 {
			http.Error(w, "The URL lacks the access token. Open the URL that `weakstream studio` printed.", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}), basePath
}
