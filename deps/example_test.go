package deps_test

import (
	"fmt"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/jobs"
)

func ExampleGo() {
	sched := jobs.New()
	defer sched.Close()

	var score int
	var guard deps.Resource
	write := deps.Access{Writes: []*deps.Resource{&guard}}
	read := deps.Access{Reads: []*deps.Resource{&guard}}

	for range 2 {
		deps.Go(sched, write, func() error { score += 10; return nil })
		deps.Go(sched, read, func() error { fmt.Println(score); return nil })
	}
	// Output:
	// 10
	// 20
}

func ExampleResource() {
	sched := jobs.New()
	defer sched.Close()

	var score int
	var guard deps.Resource

	writer := sched.Go(func() error { score += 10; return nil }, guard.WriteAfter())
	if err := guard.AddWriter(writer); err != nil {
		fmt.Println(err)
	}
	reader := sched.Go(func() error { fmt.Println(score); return nil }, guard.ReadAfter())
	if err := guard.AddReader(reader); err != nil {
		fmt.Println(err)
	}
	// Output: 10
}

func ExampleResource_BeginWrite() {
	guard := deps.Resource{Name: "score"}
	guard.SetChecking(true)

	if use, err := guard.BeginWrite("combat"); err == nil {
		defer use.End()
	}
	_, err := guard.BeginRead("hud")
	fmt.Println(err)
	// Output: deps: job "hud" reads resource "score" without waiting for job "combat", which writes it
}
