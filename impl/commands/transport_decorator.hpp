#pragma once

#include <memory>
#include <string>
#include <utility>

#include <ringcheck/transport.hpp>

// A base for transports that add one behaviour, such as a fault, to another transport.

namespace ringcheck::run {

/// A transport that passes everything through to another, but for what a subclass overrides.
class TransportDecorator : public Transport, protected Transport::Receiver {
 public:
  explicit TransportDecorator(std::unique_ptr<Transport> inner)
      : Transport(inner->self(), inner->nodes()), inner_(std::move(inner)) {}

  void set_lock_name(std::string_view name) override { inner_->set_lock_name(name); }
  void send(NodeId to, std::string_view frame) override { inner_->send(to, frame); }
  void poll(std::chrono::nanoseconds limit, Transport::Receiver& receiver) override {
    outer_ = &receiver;
    inner_->poll(limit, *this);
  }
  void wake() override { inner_->wake(); }
  [[nodiscard]] std::optional<CertificateStatus> certificate_status() const override {
    return inner_->certificate_status();
  }

 protected:
  bool receive(NodeId from, std::string_view frame) override {
    return outer_->receive(from, frame);
  }
  void trouble(std::string text) override { outer_->trouble(std::move(text)); }
  void turned_away() override { outer_->turned_away(); }

 private:
  std::unique_ptr<Transport> inner_;
  Transport::Receiver* outer_ = nullptr;
};

}  // namespace ringcheck::run
