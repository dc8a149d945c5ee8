// Package bench holds the cases of "stress compare", which time Vicinity against
// other ways to do the same work. It and the packages below it serve cmd/stress,
// and are no stable API.
//
// The cases are Go benchmarks too. To compare Vicinity with its peers:
//
//	go test ./bench -run '^$' -bench . -count 6 > new.txt
//	benchstat -col /side new.txt
//
// To run one case, on another scene:
//
//	go test ./bench -run '^$' -bench 'Compare/case=query$' -scene hotspots -entities 100000
//
// docs/stress.md describes the scenes, the cases and the peers.
package bench
