import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.ServerRMProxy;
import org.apache.hadoop.yarn.server.api.protocolrecords.NMContainerStatus;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.MasterKey;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/** Simulated NodeManagers, which register and heartbeat over one RPC connection. */
final class Nodes {
  private static final int THREADS = 4;

  private final ResourceTracker tracker;
  private final Resource size;
  private final Map<NodeId, Node> all = new HashMap<>();
  private final long periodMillis;

  Nodes(Configuration settings, int count, int cores, int gib) throws IOException {
    tracker = ServerRMProxy.createRMProxy(settings, ResourceTracker.class);
    size = Resource.newInstance(gib * 1024L, cores);
    periodMillis = settings.getLong(YarnConfiguration.RM_NM_HEARTBEAT_INTERVAL_MS, YarnConfiguration.DEFAULT_RM_NM_HEARTBEAT_INTERVAL_MS);
    var timer = Executors.newScheduledThreadPool(THREADS);
    long period = TimeUnit.MILLISECONDS.toNanos(periodMillis);
    for (int i = 0; i < count; i++) {
      // Issuing a token resolves the node's name.
      Node node = new Node(NodeId.newInstance("127.1." + i / 250 + "." + (1 + i % 250), 8041));
      all.put(node.id, node);
      timer.scheduleWithFixedDelay(node, period * i / count, period, TimeUnit.NANOSECONDS);
    }
  }

  /** Has the nodes report these containers as running, and gives each time to do so. */
  void launch(List<Container> containers) throws InterruptedException {
    containers.forEach(container -> all.get(container.getNodeId()).running.add(container));
    Thread.sleep(2 * periodMillis);
  }

  private final class Node implements Runnable {
    final NodeId id;
    final List<Container> running = new CopyOnWriteArrayList<>();
    private boolean registered;
    private int responseId;
    private MasterKey containerKey;
    private MasterKey nodeKey;

    Node(NodeId id) {
      this.id = id;
    }

    @Override
    public void run() {
      try {
        while (!registered || heartbeat() == NodeAction.RESYNC) {
          register();
        }
      } catch (IOException | YarnException | RuntimeException cause) {
        Driver.fail(cause); // the timer would hide it
      }
    }

    private void register() throws IOException, YarnException {
      var containers = running.stream().map(c -> NMContainerStatus.newInstance(
          c.getId(), 0, ContainerState.RUNNING, c.getResource(), "", ContainerExitStatus.INVALID, c.getPriority(), 0)).toList();
      var apps = running.stream().map(c -> c.getId().getApplicationAttemptId().getApplicationId()).distinct().toList();
      var response = tracker.registerNodeManager(RegisterNodeManagerRequest.newInstance(id, 8042, size, YarnVersionInfo.getVersion(), containers, apps));
      if (response.getNodeAction() != NodeAction.NORMAL) {
        throw new YarnException(response.getDiagnosticsMessage());
      }
      containerKey = response.getContainerTokenMasterKey();
      nodeKey = response.getNMTokenMasterKey();
      responseId = 0;
      registered = true;
    }

    private NodeAction heartbeat() throws IOException, YarnException {
      var containers = running.stream().map(c -> ContainerStatus.newInstance(c.getId(), ContainerState.RUNNING, "", ContainerExitStatus.INVALID)).toList();
      var health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
      var status = NodeStatus.newInstance(id, responseId, containers, List.of(), health, null, null, null);
      var response = tracker.nodeHeartbeat(NodeHeartbeatRequest.newInstance(status, containerKey, nodeKey, null));
      responseId = response.getResponseId();
      return response.getNodeAction();
    }
  }
}
