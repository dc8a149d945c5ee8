package main

func Example() {
	main()
	// Output:
	// tick 2: enter 7
	// tick 3: leave 7
}
