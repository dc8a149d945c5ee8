module github.com/vicinity/vicinity/integration

go 1.26.0

replace github.com/vicinity/vicinity => ..

require (
	github.com/chromedp/chromedp v0.24.0
	github.com/golang/geo v0.0.0-20261029132150-f51d36688936
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/vicinity/vicinity v0.0.0
	go.uber.org/goleak v1.3.0
)

require (
	github.com/chromedp/cdproto v0.160.1 // indirect
	github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
