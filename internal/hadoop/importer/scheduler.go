package importer

import "strings"

type scheduler string

const (
	capacityScheduler scheduler = "CapacityScheduler"
	fairScheduler     scheduler = "FairScheduler"
	fifoScheduler     scheduler = "FifoScheduler"
)

// namedScheduler returns the scheduler that the settings name, or "".
func (im *importer) namedScheduler() scheduler {
	class := im.take("yarn.resourcemanager.scheduler.class")
	for _, known := range []scheduler{capacityScheduler, fairScheduler, fifoScheduler} {
		if strings.HasSuffix(class.text(), string(known)) {
			class.keep("the queues are the %s's", known)
			return known
		}
	}
	class.ignore("this scheduler is unknown, so the files that are there decide")
	return ""
}

// settleScheduler goes by the files if no scheduler is named, and sets aside the other's settings.
func (im *importer) settleScheduler(chosen scheduler, hasAllocations bool) scheduler {
	if chosen == "" {
		if chosen = capacityScheduler; hasAllocations && im.properties.InForce(capacityPrefix+"root.queues") == nil {
			chosen = fairScheduler
		}
	}
	for prefix, owner := range map[string]scheduler{capacityPrefix: capacityScheduler, fairPrefix: fairScheduler, allocationPrefix: fairScheduler} {
		if owner != chosen {
			im.ignoreUnder(prefix, "the scheduler is the %s; yarn.resourcemanager.scheduler.class chooses", chosen)
		}
	}
	return chosen
}
