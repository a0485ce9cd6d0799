import java.nio.file.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Runs Hadoop's own daemons in one JVM, which starts far sooner than one each. The arguments are
 * "hdfs", or "yarn" and a file of settings for each NodeManager.
 */
public final class Daemons {
  private Daemons() {}

  public static void main(String[] args) {
    try {
      DefaultMetricsSystem.setMiniClusterMode(true);
      if (args[0].equals("hdfs")) {
        hdfs();
      } else {
        yarn(args);
      }
      System.out.println("ready");
      Thread.currentThread().join();
    } catch (Exception e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static void hdfs() throws Exception {
    NameNode.format(new HdfsConfiguration());
    NameNode names = new NameNode(new HdfsConfiguration());
    DataNode.createDataNode(null, new HdfsConfiguration());
    while (names.getNamesystem().getCapacityRemaining() == 0 || names.isInSafeMode()) {
      Thread.sleep(20);
    }
  }

  private static void yarn(String[] args) throws Exception {
    ResourceManager manager = new ResourceManager();
    manager.init(new YarnConfiguration());
    manager.start();
    for (int i = 1; i < args.length; i++) {
      YarnConfiguration settings = new YarnConfiguration();
      settings.addResource(Path.of(args[i]).toUri().toURL());
      NodeManager node = new NodeManager();
      node.init(settings);
      node.start();
    }
    while (manager.getResourceScheduler().getNumClusterNodes() < args.length - 1) {
      Thread.sleep(20);
    }
  }
}
