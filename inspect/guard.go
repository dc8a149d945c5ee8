package inspect

import (
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load its own files and nothing else, keeps it out of
// frames, and makes the browser refuse to turn any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func secure(h http.Header) {
	h.Set("Content-Security-Policy", policy)
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
}

// admit refuses a request for the named file that should not be answered.
func (h *handler) admit(w http.ResponseWriter, r *http.Request, name string) error {
	editing := name == "edit.json"
	posted := editing || slices.Contains([]string{"pause.json", "resume.json", "play.json"}, name)
	allowed := []string{http.MethodGet, http.MethodHead}
	if posted {
		allowed = []string{http.MethodPost}
	}
	site := r.Header.Get("Sec-Fetch-Site")
	switch {
	case !slices.Contains(allowed, r.Method):
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return refuse(http.StatusMethodNotAllowed, "use %s", allowed[0])
	case editing && !h.Edit:
		return refuse(http.StatusForbidden, "this program has not turned editing on")
	case !h.knows(r.Host) && (editing || len(h.Hosts) > 0 || overLoopback(r)):
		return refuse(http.StatusForbidden,
			"%.100q is not a known name of this server: use its IP address, or list the name in inspect.Options.Hosts", r.Host)
	case h.origins.Check(r) != nil,
		// Another site could not read the answer, but could make the server work for it.
		strings.HasSuffix(name, ".json") && (site == "cross-site" || site == "same-site"):
		return refuse(http.StatusForbidden, "requests from another origin are refused")
	}
	// No form can send this type, and no foreign script without asking first.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); posted && kind != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "the body must be application/json")
	}
	return nil
}

// knows reports whether host is one that no stranger can point at this server.
// To a browser, a stranger's name that resolves here is the stranger's origin,
// so checking origins alone would let their script in.
func (h *handler) knows(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	is := func(known string) bool {
		return strings.EqualFold(strings.TrimSuffix(name, "."), strings.TrimSuffix(known, "."))
	}
	return is("localhost") || slices.ContainsFunc(h.Hosts, is)
}

func overLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
