import logging

logger = logging.getLogger(__name__)


def total(price, count, shipping):
    return price * count + shipping


def discount(price, percent):
    if percent > 100:
        raise ValueError("a discount cannot be over 100%")
    return price - price * percent / 100


def ship(order):
    logger.info("shipped %s", order)
    return "shipped"
