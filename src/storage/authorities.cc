#include "storage/authorities.h"

#include <unistd.h>

namespace cupel {

std::string SystemAuthorities() {
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return {};
}

}  // namespace cupel
