// Package synth makes seeded synthetic event logs, each with the time that an event happened
// and the time that it arrived: a shop's order lines, card payments, a fleet's sensor readings,
// and a city's deliveries and traffic.
//
// Rows come in arrival order, and only those still on their way are held in memory.
// The same kind and options give the same rows.
//
// Every log has event_time and arrival_time, in whole milliseconds of UTC. A log may have
// 2,000,000,000 rows and 10,000,000 entities. shop and cards always cover the same dates, so
// more events make them busier. fleet keeps its pace, and grows longer.
//
// # shop
//
// Order lines of 2025, with customer, product, order, region, amount and returned. An order has
// about three lines, which share both times. A return is an order of its own, with a negative
// amount, 2 to 20 days after the purchase.
//
// The keenest customers order about 40 times as often as the least keen. Half join during the
// year, and many lapse. In the 45 days before that, they order half as often, and return 12% of
// lines in place of 3%.
//
//	region     median delay  slow share  its median  longest
//	islands    40 s          60%         3 h         14 d
//	the rest   2 s           4%          10 min      7 d
//
// # cards
//
// Payments from 1 to 28 March 2025, with payment, card, merchant, terminal, amount and fraud.
// About 2% are fraud, mostly in bursts of three or more about a minute apart. A card's last ten
// minutes show that imperfectly: honest holders pay in bursts too, nothing precedes a burst's
// first payment, and some frauds are single.
//
//	terminal   median delay  slow share  its median  longest
//	pos        0.4 s         1%          20 s        6 h
//	online     0.9 s         8%          45 s        6 h
//	mobile     3 s           25%         2 min       12 h
//	offline    90 s          80%         25 min      2 d
//
// # fleet
//
// By default, 200 devices read a temperature every 10 s for 3 hours, from 09:00 on 2 June 2025,
// with device, link, seq and temperature. Of the 216,000 readings, 634 are lost, never a
// device's first or last. A device's clock is up to 3 s off. The network adds about 0.1 s, and
// at most 30 s. Another upload changes those delays and the gateways' timing, but no reading,
// loss or outage.
//
//	link     devices  behaviour
//	direct   120      sends at once
//	gateway  50       is behind one of 5 gateways, which flush every 45 to 90 s
//	patchy   20       is offline once for 2 to 12 minutes, then sends its backlog
//	remote   10       is offline once for 25 to 40 minutes, then sends its backlog
//
// # deliveries and traffic
//
// Both tell of one city from 1 to 28 September 2025, whose 12 zones have jams that clear within
// an hour or two. With one seed, both have the same jams. A delivery has delivery, courier,
// zone, km, minutes and overdue. It arrives once it is handed over, and one in ten about 10
// minutes later still. Each sensor gives its zone and speed every 10 minutes. A reading takes
// about 4 minutes, and one in four about 25.
package synth
