import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Runs each case as an application of its own on an idle cluster, and prints what came of it. */
final class Bench {
  interface Case {
    String run(Master master) throws Exception;
  }

  // More passes than any wait for locality or for a shared label takes.
  private static final int PASSES = 20;

  final YarnClient yarn = YarnClient.createYarnClient();
  private final Master clock;

  Bench() throws Exception {
    yarn.init(new YarnConfiguration());
    yarn.start();
    clock = Master.start(yarn, submission());
  }

  ApplicationSubmissionContext submission() throws Exception {
    ApplicationSubmissionContext submission = yarn.createApplication().getApplicationSubmissionContext();
    submission.setQueue("default");
    submission.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of("true"), null, null, null));
    return submission;
  }

  void run(String name, Case body) throws Exception {
    run(name, submission -> {}, body);
  }

  void run(String name, Consumer<ApplicationSubmissionContext> amend, Case body) throws Exception {
    ApplicationSubmissionContext submission = submission();
    amend.accept(submission);
    Master master = Master.start(yarn, submission);
    System.out.println(name + "\t" + outcome(master, body));
    master.finish();
    while (yarn.getNodeReports().stream().anyMatch(node -> node.getNumContainers() > 0)) {
      Thread.sleep(5);
    }
  }

  /** Gives a refusal's class as the outcome, since that is what clients act on. */
  static String outcome(Master master, Case body) throws Exception {
    try {
      return body.run(master);
    } catch (YarnException refusal) {
      System.err.println(refusal);
      return refusal.getClass().getSimpleName();
    }
  }

  /**
   * Sends what a master has queued, and returns all that this will bring it. Time is counted in
   * grants to another application on a node of its own, so "nothing" does not depend on speed.
   */
  List<Container> settle(Master master) throws Exception {
    master.heartbeat();
    for (int pass = 0; pass < PASSES; pass++) {
      var tick = new ContainerRequest(Resource.newInstance(1024, 1), null, null, Priority.newInstance(1), true, "clock");
      clock.releaseAssignedContainer(clock.obtain(tick).getId());
      clock.heartbeat();
    }
    master.heartbeat();
    List<Container> granted = new ArrayList<>(master.granted);
    master.granted.clear();
    return granted;
  }

  String describe(Master master, Function<Container, String> trait) throws Exception {
    List<Container> granted = settle(master);
    return granted.isEmpty() ? "nothing" : granted.stream().map(trait).sorted().collect(Collectors.joining(" "));
  }
}
