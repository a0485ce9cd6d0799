import java.io.IOException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.api.impl.AMRMClientImpl;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** An unmanaged master: Hadoop's AMRMClient, which here also keeps what it has been told. */
final class Master extends AMRMClientImpl<ContainerRequest> {
  final List<Container> granted = new ArrayList<>();
  final List<ContainerStatus> completed = new ArrayList<>();
  Resource maximum;

  static Master start(YarnClient yarn, ApplicationSubmissionContext submission) throws Exception {
    submission.setUnmanagedAM(true);
    ApplicationId app = yarn.submitApplication(submission);
    Token<?> token;
    while ((token = yarn.getAMRMToken(app)) == null || !launched(yarn, app)) {
      Thread.sleep(5);
    }
    UserGroupInformation user = UserGroupInformation.createRemoteUser(app.toString());
    user.addToken(token);
    Master master = new Master();
    master.init(yarn.getConfig());
    master.maximum = user.doAs((PrivilegedExceptionAction<Resource>) () -> {
      master.start();
      return master.registerApplicationMaster("localhost", 0, "").getMaximumResourceCapability();
    });
    return master;
  }

  // What Hadoop's own launcher of unmanaged masters waits for.
  private static boolean launched(YarnClient yarn, ApplicationId app) throws IOException, YarnException {
    var attempt = yarn.getApplicationReport(app).getCurrentApplicationAttemptId();
    return yarn.getApplicationAttemptReport(attempt).getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED;
  }

  AllocateResponse heartbeat() throws IOException, YarnException {
    AllocateResponse response = allocate(0);
    granted.addAll(response.getAllocatedContainers());
    completed.addAll(response.getCompletedContainersStatuses());
    return response;
  }

  /** Waits for one container, and leaves it out of {@link #granted}. */
  Container obtain(ContainerRequest request) throws Exception {
    addContainerRequest(request);
    for (heartbeat(); granted.isEmpty(); heartbeat()) {
      Thread.sleep(2);
    }
    removeContainerRequest(request);
    return granted.remove(0);
  }

  /** Queues rows as they are, for tables that AMRMClient would not build. */
  void addRows(ResourceRequest... rows) {
    for (ResourceRequest row : rows) {
      ask.remove(row); // the set compares rows without their counts
      ask.add(row);
    }
  }

  /** Drops what AMRMClient would send again after a refused call. */
  void forgetRefused() {
    ask.clear();
    release.clear();
  }

  void finish() throws IOException, YarnException {
    unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    stop();
  }
}
