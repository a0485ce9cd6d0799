package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	defaultNameNodePort = 8020
	hdfsPatience        = time.Minute // for one connection or read
)

// source is a file system that resources come from.
type source interface {
	Stat(path string) (fs.FileInfo, error)
	List(path string) (names []string, err error)
	Read(path string) (io.ReadCloser, error)
}

// sources connects to each file system once. The connections end with the launcher.
type sources struct {
	user   string
	opened sync.Map // of func() (source, error), by authority
}

func (s *sources) open(url *pb.Url) (source, error) {
	if !path.IsAbs(url.GetFile()) {
		return nil, errors.New("its path must be absolute")
	}
	switch url.GetScheme() {
	case "file":
		return localDisk{}, nil
	case "hdfs":
		open, _ := s.opened.LoadOrStore(authority(url), sync.OnceValues(func() (source, error) { return dialHDFS(url, s.user) }))
		return open.(func() (source, error))()
	}
	return nil, fmt.Errorf("nodes cannot read the scheme %.40q; stage it on file:// or hdfs://", url.GetScheme())
}

func authority(url *pb.Url) string {
	if url.GetPort() <= 0 {
		return url.GetHost()
	}
	return fmt.Sprint(url.GetHost(), ":", url.GetPort())
}

func describe(url *pb.Url) string { return url.GetScheme() + "://" + authority(url) + url.GetFile() }

type localDisk struct{}

func (localDisk) Stat(path string) (fs.FileInfo, error)   { return os.Stat(path) }
func (localDisk) Read(path string) (io.ReadCloser, error) { return os.Open(path) }
func (localDisk) List(path string) ([]string, error)      { return names(os.ReadDir(path)) }

type hdfsSource struct{ *hdfs.Client }

func (h hdfsSource) Read(path string) (io.ReadCloser, error) {
	file, err := h.Open(path)
	return impatientReader{file}, err
}

func (h hdfsSource) List(path string) ([]string, error) { return names(h.ReadDir(path)) }

// impatientReader gives up on a DataNode that has gone silent.
type impatientReader struct{ *hdfs.FileReader }

func (r impatientReader) Read(buffer []byte) (int, error) {
	_ = r.SetDeadline(time.Now().Add(hdfsPatience)) // if the connection has gone, the read finds another
	return r.FileReader.Read(buffer)
}

func names[E interface{ Name() string }](entries []E, err error) (list []string, _ error) {
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list, err
}

func dialHDFS(url *pb.Url, user string) (source, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("reading this node's Hadoop configuration: %w", err)
	}
	options := hdfs.ClientOptionsFromConf(conf)
	if options.KerberosClient != nil {
		return nil, errors.New("this node's Hadoop configuration asks for Kerberos, which is not supported")
	}
	dial := (&net.Dialer{Timeout: hdfsPatience}).DialContext
	options.User, options.Addresses = user, nameNodes(conf, url)
	options.NamenodeDialFunc, options.DatanodeDialFunc, options.NamenodeReadTimeout = dial, dial, hdfsPatience
	if len(options.Addresses) == 0 {
		return nil, errors.New("it names no NameNode, and this node's Hadoop configuration has no fs.defaultFS")
	}
	client, err := hdfs.NewClient(options)
	return hdfsSource{client}, err
}

func nameNodes(conf hadoopconf.HadoopConf, url *pb.Url) []string {
	if url.GetHost() == "" {
		return conf.Namenodes()
	}
	if addresses := conf.NamenodesForNameservice(url.GetHost()); addresses != nil {
		return addresses
	}
	port := cmp.Or(max(int(url.GetPort()), 0), defaultNameNodePort)
	return []string{url.GetHost() + ":" + strconv.Itoa(port)} // Java gives an IPv6 host its brackets
}
