// The part of a request's status with which the controller and the daemon check its configuration.
import { Type } from 'typebox';
import { containerName, flag, integer, oneOf, text } from './fields.ts';

const { Array: List, Object: Fields, Optional } = Type;

const volumeName = text("The volume's name in the Pod.");

export const configOrder = Fields(
  {
    id: text('Changes whenever a source does, so that a report from before the change does not count.'),
    publicKey: text("The controller's X25519 key."),
    volumes: List(
      Fields({
        name: volumeName,
        type: oneOf(['configmap', 'secret', 'projected'], "The kubelet's volume plugin."),
        skip: List(Type.String(), { description: 'Files that come from neither a ConfigMap nor a Secret.' }),
        skipDigest: Optional(flag('The controller could not compare the files, so they are not to be read.')),
        subPaths: Optional(
          List(
            Fields({
              container: containerName,
              index: integer("The mount's place in the container's volumeMounts."),
              path: Optional(text('Its subPath. Unset for a subPathExpr that only the node can resolve.')),
              isAbsent: Optional(flag('Whether the sources have nothing for that path.')),
            }),
            { description: 'The mounts that have a subPath.' },
          ),
        ),
      }),
      { description: 'The volumes to digest.' },
    ),
    containers: List(Type.String(), { description: 'The containers whose latest instance is to be reported.' }),
  },
  { description: "Internal: asks the node's daemon for digests of the Pod's ConfigMap and Secret files." },
);

export const checkedInstance = {
  containerID: text('Its ID.'),
  restartCount: integer('Its restart count.'),
};

export const configReport = Fields(
  {
    id: text('The order that this answers.'),
    revision: Optional(
      text('Changes whenever the kubelet writes one of the volumes. It says nothing of their content.'),
    ),
    publicKey: text("The daemon's X25519 key, made for this one report."),
    volumes: List(
      Fields({
        name: volumeName,
        digest: Optional(
          text('An HMAC under the key that the two X25519 keys share. No reader can test a guess on it.'),
        ),
        problem: Optional(
          oneOf(['NotFound', 'Unreadable', 'TooLarge', 'SubPathGone', 'SubPathHidden'], 'Why there is no digest.'),
        ),
        goneSubPaths: Optional(
          List(Type.Integer(), {
            description:
              "Indexes of the order's subPaths whose content a restart would lose. Unset if that is unknown.",
          }),
        ),
      }),
      { description: 'Each volume of the order.' },
    ),
    instances: List(Fields({ name: containerName, ...checkedInstance, hasExited: flag('Whether it has exited.') }), {
      description: "Each container's latest instance after the files were read. Any later one starts with them.",
    }),
  },
  { description: "Internal: the daemon's answer to configOrder." },
);
