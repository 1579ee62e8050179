var A: [int]int;
