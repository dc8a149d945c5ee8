package main

func Example() {
	main()
	// Output:
	// tick 1, built: 5000 blocks, 6 near the station
	// tick 2, deepened: 5000 blocks, 14 near the station
	// tick 3, bulldozed: 2500 blocks, 6 near the station
	// tick 2, loaded: 5000 blocks, 14 near the station
	// tick 3, rebuilt: 1000 blocks, 6 near the station
	// readers only ever saw whole streets
}
