// Package clientconf writes the configuration with which Hadoop's clients use a Weft cluster.
package clientconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/mapreduce"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
)

// Access is what a controller tells a person, to write their configuration from.
type Access struct {
	User                 string
	Expires              time.Time
	Identifier, Password []byte
	Bearer               string
	Controllers          []string
	WebAuthority         string // in PEM
	Profiles             map[string]Size
	Types                map[string]string // YARN's units, by YARN's names
}

// Size is resources.Named without its own way into JSON, which drops the units.
type Size = []resources.Quantity

type properties = map[string]string

// Write writes a configuration in dir, beside whatever its files hold. Spark sends
// every file at the top of it to its executors, so the secrets go in a directory.
func Write(dir string, access Access, privacy bool) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	private := filepath.Join(dir, "private")
	if strings.ContainsAny(private, ",$") {
		return fmt.Errorf("Hadoop cannot read a token from a path with a comma or a dollar sign: %s", dir) //nolint:staticcheck // a name
	}
	privacy = privacy || slices.ContainsFunc(access.Controllers, func(address string) bool { return !transport.IsLocal(address) })
	files := map[string][]byte{}
	for name, add := range map[string]func(site properties) (properties, error){
		"core-site.xml": func(site properties) (properties, error) {
			return core(site, filepath.Join(private, "token"), privacy), nil
		},
		"yarn-site.xml":      func(properties) (properties, error) { return yarnSite(access.Controllers), nil },
		"mapred-site.xml":    func(site properties) (properties, error) { return mapred(site, access.Profiles) },
		"resource-types.xml": func(properties) (properties, error) { return resourceTypes(access.Types), nil },
	} {
		if files[name], err = amended(filepath.Join(dir, name), add); err != nil {
			return err
		}
	}
	files["web-authority.pem"] = []byte(access.WebAuthority)
	if err := cmp.Or(os.MkdirAll(dir, 0o755), os.MkdirAll(private, 0o700), os.Chmod(private, 0o700)); err != nil {
		return err
	}
	err = errors.Join(
		renameio.WriteFile(filepath.Join(private, "token"), tokenFile(access), 0o600),
		renameio.WriteFile(filepath.Join(private, "bearer"), []byte(access.Bearer), 0o600))
	for name, data := range files {
		err = errors.Join(err, renameio.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	return err
}

// tokenFile lists every spelling of each address: a client uses a token only if it finds the one that it resolved.
func tokenFile(access Access) []byte {
	var services []string
	for _, address := range access.Controllers {
		hosts, _ := net.LookupHost(transport.Host(address)) // one that cannot be found cannot be called either
		for _, host := range append(hosts, transport.Host(address)) {
			services = append(services, host+":"+strconv.Itoa(transport.HadoopPort.Number(address)))
		}
	}
	token := &pb.Token{Kind: new(yarn.UserTokenKind), Service: new(strings.Join(slices.Compact(services), ",")), Identifier: access.Identifier, Password: access.Password}
	return (&credentials.Credentials{Tokens: []credentials.NamedToken{{Alias: "weft", Token: token}}}).Bytes()
}

// unlessSet adds the defaults that a site has not replaced.
func unlessSet(p, site, defaults properties) properties {
	for name, value := range defaults {
		if _, set := site[name]; !set {
			p[name] = value
		}
	}
	return p
}

func core(site properties, token string, privacy bool) properties {
	// In a container this names no file, so work on the submitter's own machine does not get the token either.
	p := properties{"hadoop.token.files": strings.Trim(site["hadoop.token.files"]+",${env.CONTAINER_ID:-}"+token, ",")}
	if privacy { // first, so that it is what Weft's servers get; an HDFS may want another
		p["hadoop.rpc.protection"] = strings.Trim("privacy,"+site["hadoop.rpc.protection"], ",")
	}
	return unlessSet(p, site, properties{"ipc.client.connect.timeout": "3000", "ipc.client.rpc-timeout.ms": "30000", "ipc.ping.interval": "10000"})
}

func yarnSite(controllers []string) properties {
	const rm = "yarn.resourcemanager."
	p := properties{
		rm + "ha.enabled": "true", rm + "connect.retry-interval.ms": "100", rm + "resource-profiles.enabled": "true",
		"yarn.client.failover-sleep-max-ms": "1000", "yarn.client.nodemanager-connect.retry-interval-ms": "200",
		"yarn.node-labels.enabled": "true", "yarn.timeline-service.enabled": "false", "yarn.log-aggregation-enable": "false",
	}
	var ids []string
	for i, address := range controllers {
		id := fmt.Sprint("weft", i+1)
		ids = append(ids, id)
		p[rm+"hostname."+id] = transport.Host(address)
		p[rm+"address."+id], p[rm+"scheduler.address."+id] = transport.HadoopPort.At(address), transport.HadoopPort.At(address)
		p[rm+"webapp.address."+id], p[rm+"webapp.https.address."+id] = transport.PagesPort.At(address), transport.PagesPort.At(address)
		p["yarn.http.policy"] = map[bool]string{true: "HTTP_ONLY", false: "HTTPS_ONLY"}[transport.IsLocal(address)]
	}
	p[rm+"ha.rm-ids"] = strings.Join(ids, ",")
	return p
}

func mapred(site properties, profiles map[string]Size) (properties, error) {
	sizes := map[string]resources.Named{}
	for name, size := range profiles {
		sizes[name] = size
	}
	p, err := mapreduce.Properties(sizes, site)
	if err != nil {
		return nil, err
	}
	p["mapreduce.framework.name"] = "yarn"
	return unlessSet(p, site, properties{
		// A client must find this empty, though an empty value would be ignored. A master
		// must not: it never calls the address, but throws unless it can make a link of it.
		"mapreduce.jobhistory.address":                           "${env.WEFT_HISTORY_HOST:-}",
		"yarn.app.mapreduce.am.admin.user.env.WEFT_HISTORY_HOST": mapreduce.NoHistoryHost,
		"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms":  "250",
	}), nil
}

func resourceTypes(types map[string]string) properties {
	p := properties{}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(types)), func(name string) bool { return name == yarn.Memory || name == yarn.Cores })
	for _, name := range names {
		if types[name] != "" {
			p["yarn.resource-types."+name+".units"] = types[name]
		}
	}
	p["yarn.resource-types"] = strings.Join(names, ",")
	return p
}
