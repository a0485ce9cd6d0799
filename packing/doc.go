// Package packing chooses the node and the devices for a task on GPU nodes, so
// that as little GPU as possible is left where nothing can use it.
//
// A [Mix] learns what tasks ask for. A node's worth is the free GPU that a
// typical task of the mix could use there: none if the task does not fit, and
// otherwise what is free on the devices that could hold it, discounted when the
// node's other resources would run out first. A placement costs the worth it
// destroys. This is fragmentation gradient descent (Weng et al., USENIX ATC
// 2023), except that the discount sees a shortage of CPU or memory coming
// before it strands a device.
//
// A placement also pays for its GPU at the price of the node's model, which
// rises with the demand that insists on that model and falls with its free
// supply. That keeps tasks that can run anywhere off scarce models.
//
// The cheapest placement wins; ties go to the lowest node, then the lowest
// device. All arithmetic is on integers, and the answer depends only on the
// current nodes and mix: caches change nothing but speed.
package packing
