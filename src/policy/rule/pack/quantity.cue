package policies

import "encoding/json"

import "math"

import "regexp"

import "strconv"

// #value is the number that the Kubernetes quantity #text stands for, such as
// "500m" or "1Gi". It is computed exactly, and then rounded away from zero to nine
// decimal places, as Kubernetes does.
#Quantity: {
	#text: number | =~"^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,4}|[numkMGTPE]|[KMGTPE]i)?$"
	let parts = regexp.FindSubmatch("^[+]?(-?)([0-9]*)[.]?([0-9]*)(?:[eE]([-+]?[0-9]+))?([a-zA-Z]*)$", "\(#text)")
	let nanos = {"": 1e9, n: 1, u: 1e3, m: 1e6, k: 1e12, M: 1e15, G: 1e18, T: 1e21, P: 1e24, E: 1e27, Ki: 1e9 * 1Ki, Mi: 1e9 * 1Mi, Gi: 1e9 * 1Gi, Ti: 1e9 * 1Ti, Pi: 1e9 * 1Pi, Ei: 1e9 * 1024Pi}
	let exponent = [if parts[4] != "" {strconv.Atoi(parts[4])}, 0][0]

	// JSON keeps every digit, which strconv.ParseFloat does not.
	let size = json.Unmarshal("0.\(parts[2])\(parts[3])e\(len(parts[2])+exponent)")
	#value: math.Ceil(size*nanos[parts[5]]) / {"": 1e9, "-": -1e9}[parts[1]]
}
