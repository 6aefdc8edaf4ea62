import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.runtime.highavailability.zookeeper.CuratorFrameworkWithUnhandledErrorListener;
import org.apache.flink.runtime.rpc.FatalErrorHandler;
import org.apache.flink.runtime.util.ZooKeeperUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Removes the znodes of clusters that have ended without doing so themselves. It uses this JobManager's own quorum, root
 * and credentials, and starts nothing.
 */
final class Znodes implements FatalErrorHandler {
    /** Takes the ids of those clusters. */
    static void main(String[] ids) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        for (String id : ids) {
            Configuration settings = new Configuration((Configuration) env.getConfiguration());
            settings.set(HighAvailabilityOptions.HA_CLUSTER_ID, id);
            // The root of this client is the znode of that cluster.
            CuratorFrameworkWithUnhandledErrorListener client = ZooKeeperUtils.startCuratorFramework(settings, new Znodes());
            try {
                ZooKeeperUtils.deleteZNode(client.asCuratorFramework(), "/");
            } finally {
                client.close();
            }
        }
        // The request succeeds only if there is some job to plan.
        env.fromSequence(0, 0).print();
        env.executeAsync();
    }

    /** An error of this client is no reason to end the JobManager. The removal fails with it anyway. */
    public void onFatalError(Throwable error) {}
}
