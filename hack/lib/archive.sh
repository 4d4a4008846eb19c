# shellcheck shell=bash
# Writes image archives in the format of `docker save`, which containerd and Docker both load.

# Packs FOLDER into STORE/DIGEST.tar and prints that path. The same files give the same digest.
write_layer() { # write_layer STORE FOLDER
  local draft layer
  draft=$(mktemp "$1/draft.XXXXXX")
  tar -C "$2" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go+rX -cf "$draft" . || return
  layer=$1/$(digest <"$draft").tar
  chmod 644 "$draft"
  mv "$draft" "$layer"
  echo "$layer"
}

json_strings() {
  local list
  list=$(printf '"%s",' "$@")
  echo "[${list%,}]"
}

write_archive() { # write_archive ARCHIVE "NAME..." CONFIG_JSON LAYER...
  local archive=$1 config=$3 names layer files=() ids=() members=() architecture work
  read -ra names <<<"$2"
  shift 3
  for layer; do
    files+=("${layer##*/}")
    ids+=("sha256:$(basename "$layer" .tar)")
    members+=(-C "${layer%/*}" "${layer##*/}")
  done
  case $(uname -m) in
    x86_64) architecture=amd64 ;;
    aarch64) architecture=arm64 ;;
    *) architecture=$(uname -m) ;;
  esac
  work=$(mktemp -d "$archive.XXXXXX")
  cat >"$work/config.json" <<END
{"os": "linux", "architecture": "$architecture", "config": $config,
 "rootfs": {"type": "layers", "diff_ids": $(json_strings "${ids[@]}")}}
END
  cat >"$work/manifest.json" <<END
[{"Config": "config.json", "RepoTags": $(json_strings "${names[@]}"), "Layers": $(json_strings "${files[@]}")}]
END
  tar -cf "$work/image.tar" -C "$work" manifest.json config.json "${members[@]}"
  mv "$work/image.tar" "$archive"
  rm -r "$work"
}
