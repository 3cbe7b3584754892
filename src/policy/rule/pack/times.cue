package policies

import "list"

import "time"

// Refuses changes except on #days, from the hour #from up to the hour #until, UTC.
#ChangeWindow: {
	_#Narrowed
	#days: *["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"] | [...=~"^(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day$"]
	#from:  *8 | int & >=0 & <24
	#until: *17 | int & >0 & <=24
	now:    string
	let day = time.FormatString("Monday", now)
	let hour = time.Split(now).hour
	_each: {
		addr:   string
		mode:   string
		action: string
		audit:  bool
		if mode == "managed" && action != "no-op" && action != "call" && !audit
		if !list.Contains(#days, day) || hour < #from || hour >= #until {
			error("\(addr): \(action) outside the change window, \(day) \(time.FormatString("15:04", now)) UTC")
		}
	}
}

// Refuses changes from #from up to #until, both like "2027-03-01T09:00:00Z".
#Freeze: {
	_#Narrowed
	#from:  time.Time & =~"^[-0-9]{10}T[:0-9]{8}Z$"
	#until: time.Time & =~"^[-0-9]{10}T[:0-9]{8}Z$" & >#from
	now:    string
	_each: {
		addr:   string
		mode:   string
		action: string
		audit:  bool
		if mode == "managed" && action != "no-op" && action != "call" && !audit && now >= #from && now < #until {
			error("\(addr): \(action) during the freeze from \(#from) to \(#until)")
		}
	}
}
