// Failures as exceptions, and ownership of the C interface's handles.
#ifndef UCLMEM_CPP_ERROR_HPP
#define UCLMEM_CPP_ERROR_HPP

#include "../ucl.h"

#include <memory>
#include <stdexcept>

namespace uclmem {

/// A failed call, with `ucl_last_error`'s message.
class Error : public std::runtime_error {
public:
  Error(ucl_status status, const char *message) : std::runtime_error(message), status_(status) {}
  ucl_status status() const noexcept { return status_; }

private:
  ucl_status status_;
};

/// Throws unless a call of the C interface succeeded.
inline void check(ucl_status status) {
  if (status != UCL_STATUS_OK) throw Error(status, ucl_last_error());
}

namespace detail {

template <class T, ucl_status (*destroy)(T *)> struct Destroy {
  // A destructor cannot throw, and this fails only if the program has destroyed the object itself.
  void operator()(T *object) const noexcept {
    const ucl_status ignored = destroy(object);
    static_cast<void>(ignored);
  }
};

template <class T, ucl_status (*destroy)(T *)> using Owner = std::unique_ptr<T, Destroy<T, destroy>>;

/// Calls a function that returns its result through its first parameter.
template <class Result, class... Parameters, class... Arguments>
Result made_by(ucl_status (*make)(Result *, Parameters...), Arguments... arguments) {
  Result result;
  check(make(&result, arguments...));
  return result;
}

} // namespace detail
} // namespace uclmem

#endif
