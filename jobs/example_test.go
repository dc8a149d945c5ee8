package jobs_test

import (
	"fmt"
	"io"

	"github.com/vicinity/vicinity/jobs"
)

func Example() {
	sched := jobs.New()
	defer sched.Close()

	squares := make([]int, 1000)
	filled := sched.For(len(squares), func(r jobs.Range) error {
		for i := r.Lo; i < r.Hi; i++ {
			squares[i] = i * i
		}
		return nil
	})
	printed := sched.Go(func() error {
		fmt.Println(squares[999])
		return nil
	}, filled)
	if err := printed.Wait(); err != nil {
		fmt.Println(err)
	}
	// Output: 998001
}

func ExamplePromise() {
	sched := jobs.New()
	defer sched.Close()

	var downloaded jobs.Promise
	parsed := sched.Go(func() error { return nil }, downloaded.Handle())
	go downloaded.Complete(io.ErrUnexpectedEOF)

	<-parsed.Chan()
	fmt.Println(parsed.Err())
	// Output: jobs: skipped: unexpected EOF
}

func ExampleScheduler_Record() {
	sched := jobs.New()
	defer sched.Close()

	rec := sched.Record(0)
	err := sched.GoWith(jobs.Options{Name: "physics"}, func() error { return nil }).Wait()
	rec.Stop()

	for _, span := range rec.Spans() {
		fmt.Println(span.Name, span.Worker, err)
	}
	// Output: physics 0 <nil>
}
