import java.io.FileNotFoundException;
import java.io.IOException;
import java.security.PrivilegedExceptionAction;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.yarn.Utils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerReportRequest;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Renews a lease at HDFS and, when that does not confirm it, at the ResourceManager. Each has a thread and a client of its
 * own, so that neither the other nor a program can hold it up. src/launch/lease.ts explains the lease's folder.
 */
final class Witnesses {
    private final Lease lease;
    private final Path folder;
    private final YarnConfiguration hadoop;
    /** Gets a permit whenever HDFS has been asked, and has not said yes. */
    private final Semaphore doubts = new Semaphore(0);
    /** The roll calls in the folder, and those after which the ResourceManager has confirmed this container. */
    private volatile Set rollCalls = new HashSet();
    private volatile Set answered = new HashSet();

    Witnesses(Lease lease, Configuration settings) {
        this.lease = lease;
        folder = new Path(settings.getString("flinkyarn.lease.folder", ""));
        hadoop = Utils.getYarnAndHadoopConfiguration(settings);
        UserGroupInformation.setConfiguration(new YarnConfiguration(hadoop));
        // Clients with the same socket factory share their timeouts, and those of Flink must keep theirs.
        hadoop.set("hadoop.rpc.socket.factory.class.default", "");
        // By default, a client takes minutes to try the other server of a pair.
        hadoop.set("ipc.client.connect.timeout", "3000");
        hadoop.set("ipc.client.rpc-timeout.ms", "5000");
        hadoop.set("ipc.client.connect.max.retries", "0");
        hadoop.set("ipc.client.connect.max.retries.on.timeouts", "0");
        hadoop.set("dfs.client.failover.max.attempts", "4");
        hadoop.set("dfs.client.failover.sleep.max.millis", "500");
        hadoop.set("yarn.resourcemanager.connect.max-wait.ms", "2000");
        hadoop.set("yarn.resourcemanager.connect.retry-interval.ms", "500");
        // An Observer NameNode that is behind could confirm a lease that has been revoked.
        hadoop.set("dfs.client.failover.observer.auto-msync-period." + folder.toUri().getHost(), "0");
    }

    /** A keytab that does not work ends the process here, as it would in Flink. */
    void start() throws IOException {
        UserGroupInformation user = logIn();
        new NameNode(user).start();
        new ResourceManager(user).start();
    }

    static UserGroupInformation logIn() throws IOException {
        String principal = System.getenv("_KEYTAB_PRINCIPAL");
        if (principal == null) return UserGroupInformation.getLoginUser();
        return UserGroupInformation.loginUserFromKeytabAndReturnUGI(principal, System.getenv("_LOCAL_KEYTAB_PATH"));
    }

    private abstract class Witness extends Thread {
        private UserGroupInformation user;
        private long loggedInAt = Lease.now();
        /** Null until it has been made, and after a new login. */
        Object client;

        Witness(String name, UserGroupInformation user) {
            super("flink-yarn lease at " + name);
            setDaemon(true);
            this.user = user;
        }

        /** Returns when the next question is due. */
        abstract void awaitTurn(boolean hasFailed) throws InterruptedException;

        abstract Object connect() throws IOException;

        abstract void ask(long askedAt) throws Exception;

        public void run() {
            for (boolean hasFailed = false; ; ) {
                try {
                    awaitTurn(hasFailed);
                    if (hasFailed && Lease.now() > loggedInAt + lease.length / 2) logInAgain();
                    askAsUser();
                    hasFailed = false;
                } catch (Throwable failure) {
                    lease.failure = failure;
                    hasFailed = true;
                }
            }
        }

        /** The ticket may have expired. Hadoop's own renewal would drop it before the KDC has given another. */
        private void logInAgain() throws IOException {
            loggedInAt = Lease.now();
            user = logIn();
            Object old = client;
            client = null;
            if (old instanceof FileSystem) ((FileSystem) old).close();
            else if (old != null) RPC.stopProxy(old);
        }

        private void askAsUser() throws Exception {
            user.doAs(new PrivilegedExceptionAction() {
                public Object run() throws Exception {
                    if (client == null) client = connect();
                    ask(Lease.now());
                    return null;
                }
            });
        }
    }

    private final class NameNode extends Witness {
        private long due = Lease.now();

        NameNode(UserGroupInformation user) {
            super("HDFS", user);
        }

        void awaitTurn(boolean hasFailed) throws InterruptedException {
            if (hasFailed) doubts.release();
            Thread.sleep(hasFailed ? lease.period / 3 : Math.max(due - Lease.now(), 0));
        }

        Object connect() throws IOException {
            return FileSystem.newInstance(folder.toUri(), hadoop);
        }

        void ask(long askedAt) throws IOException {
            Set names = list();
            Set calls = new HashSet();
            for (Object name : names) if (!lease.isJobManager && ((String) name).startsWith("roll-call")) calls.add(name);
            rollCalls = calls;
            boolean isYes = names.contains("granted") && answered.containsAll(calls);
            lease.setHeld(isYes && names.contains("hold"), askedAt);
            if (isYes) lease.confirm(askedAt);
            else doubts.release();
            // The first yes must be fresh, and the first call is slow.
            due = lease.isAlive() ? askedAt + lease.period : Lease.now() + Lease.SECOND;
            if (lease.isJobManager && names.contains("question")) ((FileSystem) client).delete(new Path(folder, "question"), true);
        }

        private Set list() throws IOException {
            Set names = new HashSet();
            try {
                for (FileStatus entry : ((FileSystem) client).listStatus(folder)) names.add(entry.getPath().getName());
            } catch (FileNotFoundException removed) {
                // An empty folder says the same.
            }
            return names;
        }
    }

    private final class ResourceManager extends Witness {
        private final ContainerId container = ContainerId.fromString(System.getenv("CONTAINER_ID"));

        ResourceManager(UserGroupInformation user) {
            super("YARN", user);
        }

        /** HDFS may also be silent, and say nothing at all. */
        void awaitTurn(boolean hasFailed) throws InterruptedException {
            while (!doubts.tryAcquire(1, TimeUnit.SECONDS) && lease.age() < lease.period + 2 * Lease.SECOND) continue;
            doubts.drainPermits();
        }

        Object connect() throws IOException {
            return ClientRMProxy.createRMProxy(hadoop, ApplicationClientProtocol.class);
        }

        /** An unknown container is no answer: after a failover, the ResourceManager hears of it only from its node. */
        void ask(long askedAt) throws Exception {
            Set calls = rollCalls;
            ApplicationClientProtocol yarn = (ApplicationClientProtocol) client;
            String state = yarn.getApplicationReport(
                            GetApplicationReportRequest.newInstance(container.getApplicationAttemptId().getApplicationId()))
                    .getApplicationReport()
                    .getYarnApplicationState()
                    .name();
            if (state.matches("FINISHED|FAILED|KILLED")) lease.halt("its application is " + state);
            if (!lease.isJobManager) yarn.getContainerReport(GetContainerReportRequest.newInstance(container));
            answered = calls;
            lease.confirm(askedAt);
        }
    }
}
