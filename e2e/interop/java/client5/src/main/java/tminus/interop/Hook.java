package tminus.interop;

import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;

/** Signs requests with RocketMQ's own hook if the driver was given credentials, and logs refusals. */
final class Hook implements RPCHook {
    private static final String ACCESS_KEY = System.getenv("DRIVER_ACCESS_KEY");
    private static final RPCHook SIGNER = ACCESS_KEY == null
            ? null
            : new AclClientRPCHook(new SessionCredentials(ACCESS_KEY, System.getenv("DRIVER_SECRET_KEY")));

    @Override
    public void doBeforeRequest(String address, RemotingCommand request) {
        if (SIGNER != null) {
            SIGNER.doBeforeRequest(address, request);
        }
    }

    /** Copies the remarks of error replies to standard error. The client shows some of them only in its own log file. */
    @Override
    public void doAfterResponse(String address, RemotingCommand request, RemotingCommand reply) {
        if (reply != null && reply.getCode() != 0) {
            System.err.printf("request %d got reply %d: %s%n", request.getCode(), reply.getCode(), reply.getRemark());
        }
    }
}
