package main

func Example() {
	main()
	// Output:
	// create [20 20 20 20]
	// update [50 50 50 50]
}
