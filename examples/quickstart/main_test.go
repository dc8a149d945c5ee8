package main

func Example() {
	main()
	// Output:
	// tick 98: enter 0
	// tick 100: enter 1
	// tick 101: leave 1
	// tick 103: leave 0
	// 26 units in the area
}
