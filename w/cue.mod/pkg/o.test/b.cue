package p
b: 1
